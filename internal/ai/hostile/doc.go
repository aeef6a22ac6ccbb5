// Package hostile has only tests. In each, an agent tries to exceed what it was
// granted, on a whole daemon with simulated Androids. lab/unguard runs each again
// without its guards, where it must succeed.
package hostile
