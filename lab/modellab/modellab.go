// Package modellab runs a real Ollama and a real llama-server on a real model, in the enclosure.
package modellab

import (
	_ "embed"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

// ModelEnv names a SmolLM2 to serve instead of the lab's 135M: a GGUF file, or a
// folder of safetensors. It must not be in the temporary folder, which the enclosure hides.
const ModelEnv = "SF_MODEL"

// Name is what both servers call the model, and Context how many tokens it takes.
const (
	Name    = "smollm2"
	Context = 8192
)

// SmolLM2 comes with a template that has no tools. These add them, in the form that it was trained on.
var (
	//go:embed smollm2.tmpl
	ollamaTemplate string
	//go:embed smollm2.jinja
	llamaTemplate string
)

// threads leaves half the machine to other tests: threads that wait for each other spin.
var threads = fmt.Sprint(max(1, runtime.NumCPU()/2))

// Server is a model server that runs.
type Server struct {
	URL string
	// GGUF is the model's file, which lasts as long as the test.
	GGUF string
	*lab.Process
}

func (s *Server) await(t testing.TB, path string) {
	s.Await(t, func() bool {
		resp, err := http.Get(s.URL + path)
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	})
}

// Ollama starts Ollama, and imports the model.
func Ollama(t testing.TB) *Server {
	t.Helper()
	program, model, dir := lab.Installed(t, "ollama-0.24.0", "bin", "ollama"), os.Getenv(ModelEnv), t.TempDir()
	if model == "" {
		model = lab.Installed(t, "model")
	}
	ollama := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Env = []string{"HOME=" + dir, "OLLAMA_NO_CLOUD=1"}
		return cmd
	}
	s := &Server{URL: "http://127.0.0.1:11434", Process: lab.Start(t, ollama("serve"))}
	t.Cleanup(func() { s.Stop(os.Interrupt) }) // which ends its runner too
	s.await(t, "/api/version")
	file := lab.WriteFile(t, dir, "Modelfile", fmt.Sprintf("FROM %s\nTEMPLATE \"\"\"%s\"\"\"\nPARAMETER stop <|im_end|>\nPARAMETER num_thread %s\n", model, ollamaTemplate, threads))
	create := ollama("create", Name, "-f", file)
	if !strings.HasSuffix(model, ".gguf") {
		// This build of llama.cpp is four times slower on 16-bit weights.
		create.Args = append(create.Args, "--quantize", "q8_0")
	}
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("ollama create: %v\n%s", err, output)
	}
	shown, err := ollama("show", "--modelfile", Name).Output()
	lab.Check(t, err)
	s.GGUF = string(regexp.MustCompile(`(?m)^FROM (.*)`).FindSubmatch(shown)[1])
	return s
}

// Llama starts llama.cpp's server on a GGUF file.
func Llama(t testing.TB, gguf string) *Server {
	t.Helper()
	cmd := exec.Command(lab.Installed(t, "llama.cpp-9222", "bin", "llama-server"), "--offline", "--model", gguf, "--alias", Name,
		"--port", "8080", "--ctx-size", fmt.Sprint(Context), "--parallel", "1", "--threads", threads,
		"--chat-template-file", lab.WriteFile(t, t.TempDir(), "template.jinja", llamaTemplate))
	cmd.Env = []string{"HOME=" + t.TempDir(), "OMP_NUM_THREADS=" + threads}
	s := &Server{URL: "http://127.0.0.1:8080", GGUF: gguf, Process: lab.Start(t, cmd)}
	s.await(t, "/health")
	return s
}
