package simdroid

import "context"

// runJUnit is the runner of every test APK. No code runs here, so it finds no tests.
func (*system) runJUnit(context.Context, *instrumentation) (int, bundle) {
	return resultOK, bundle{"stream": "\n\nTime: 0\n\nOK (0 tests)\n\n"}
}
