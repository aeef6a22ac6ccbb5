package cli

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
)

func TestAProofIsReadAsWritten(t *testing.T) {
	a, file := &app{}, filepath.Join(t.TempDir(), "a=b.JSON")
	rapid.Check(t, func(r *rapid.T) {
		reads := func(text string, want ...api.ProofCheck) {
			if got, err := a.readProof(t.Context(), text); err != nil || !slices.Equal(got, want) {
				r.Fatalf("%q: got %+v, %v; want %+v", text, got, err, want)
			}
		}
		value := rapid.StringMatching(`([a=:{"é ]|\.json){1,6}`).Draw(r, "value")
		reads("Element="+value, api.ProofCheck{Element: value})
		reads("url="+value, api.ProofCheck{URL: value})
		reads("file="+value+":ab", api.ProofCheck{File: value, SHA256: "ab"})

		checks := rapid.SliceOfN(rapid.Make[api.ProofCheck](), 1, 3).Draw(r, "checks")
		list, _ := json.MarshalIndent(checks, "", " ")
		one, _ := json.Marshal(checks[0])
		reads(string(list), checks...)
		reads(string(one), checks[0])
		if err := os.WriteFile(file, []byte("\ufeff"+strings.ReplaceAll(string(list)+"\n", "\n", "\r\n")), 0o600); err != nil {
			r.Fatal(err)
		}
		reads(file, checks...)
	})
}

func TestAProofThatWouldBeWeakenedIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"element":"a","Element":"b"}`:      "twice",
		`{"url":"a","contain":"b"}`:          "unknown field",
		`[{"element":"a"}][{"element":"b"}]`: "not one list",
		`[]`:                                 "not one list",
		`{"element":1}`:                      "element cannot be a JSON number",
		"{\"element\":\"\xe9\"}":             "not UTF-8",
		"element=":                           "nothing follows",
		"element":                            "takes element=E",
		"flow=" + os.DevNull:                 "is empty",
	} {
		if _, err := (&app{}).readProof(t.Context(), text); api.CodeOf(err) != api.CodeBadContract || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseChecks(f *testing.F) {
	f.Add(`{"element":"element"},{"element":"b"}`)
	f.Add(`[{"url":"http://a/{lease}","status":204,"contains":null},null]`)
	f.Add(`{"file":"/a","FILE":"/b"}]`)
	f.Fuzz(func(t *testing.T, text string) {
		checks, err := parseChecks(text)
		if err != nil {
			if api.CodeOf(err) != api.CodeBadContract || checks != nil {
				t.Errorf("got %v with %v", checks, err)
			}
			return
		}
		written, _ := json.Marshal(checks)
		if again, err := parseChecks(string(written)); err != nil || !slices.Equal(again, checks) {
			t.Errorf("%+v became %+v, %v", checks, again, err)
		}
	})
}

func TestAPhoneIsNotResetAgainUnasked(t *testing.T) {
	s, aside := remoteStub(t), &api.Tenancy{State: api.TenancySetAside, Lease: "l7"}
	s.answer("GET /api/instances/1", api.Instance{ID: 1, Runtime: api.RuntimePhone, Lease: aside})
	s.answer("GET /api/instances/2", api.Instance{ID: 2, Runtime: "docker", Lease: aside})
	var resets atomic.Int32
	s.mux.HandleFunc("POST /", func(w http.ResponseWriter, _ *http.Request) {
		resets.Add(1)
		_ = json.NewEncoder(w).Encode(api.Results{}) // the test sees a missing answer
	})
	sf(t, exitUsage, "lease readmit 1", "since the lease l7 began, yours too")
	for _, line := range []string{"1 --yes", "1 --as-is", "2"} {
		sf(t, exitOK, "lease readmit "+line)
	}
	if n := resets.Load(); n != 3 {
		t.Errorf("%d requests reached the farm", n)
	}
}
