// Package setup prepares a Linux machine for Androids in containers, and keeps
// them from changing it.
package setup
