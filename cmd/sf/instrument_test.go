package main

import (
	"os"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

func TestInstrumentation(t *testing.T) {
	description, err := os.ReadFile("testdata/instrument/simulated-tests.json")
	if err != nil {
		t.Fatal(err)
	}
	runners := []string{"androidx.test.runner.AndroidJUnitRunner"}
	runScripts(t, "testdata/instrument", "APP="+lab.APK(t, lab.APKOptions{}),
		"TESTS="+lab.APK(t, lab.APKOptions{Package: "com.example.app.test", Runners: runners, Assets: map[string]string{"simulated-tests.json": string(description)}}),
		"CODE="+lab.APK(t, lab.APKOptions{Package: "com.example.lib.test", Runners: runners, Target: "com.example.lib.test"}))
}
