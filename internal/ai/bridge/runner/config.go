package runner

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

const maxConfig = 64 << 10

// Config is bridge.yaml. The daemon never reads it.
type Config struct {
	// File is where it was read from.
	File string
	// Socket is empty for the one that the farm's settings name.
	Socket string
	// Peers are the user ids that may connect, besides the bridge's own.
	Peers  []int
	Agents []Agent
	// Doubts are values that are taken as they stand, though pasting seems to have changed them.
	Doubts []*yamldoc.Error
}

// Agent is one coding agent of the allow-list.
type Agent struct {
	Name    string
	Command []string
	// Env and Keys are its environment. What Keys holds never leaves the bridge.
	Env, Keys map[string]string
	// Read and Write are what it may use besides the system's programs and its copy.
	Read, Write []string
	Unconfined  bool
}

// ReadConfig reads and checks a bridge.yaml.
func ReadConfig(path string) (*Config, error) {
	data, err := textfile.ReadFile(path, maxConfig)
	if err != nil {
		return nil, err
	}
	c, err := parseConfig(data)
	if err != nil {
		return nil, api.Errorf(api.CodeValidation, "%s: %w", path, err)
	}
	if c.File, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o022 != 0 {
		return nil, api.Errorf(api.CodeForbidden, "%s chooses programs to run, and other users may write to it; run `chmod 600` on it", path)
	}
	return c, nil
}

// fields hands each value of a mapping to the reader of its key, in any letter case.
func fields(n *yamldoc.Node, readers map[string]func(*yamldoc.Node) error) error {
	var names []string
	for name := range readers {
		names = append(names, name)
	}
	slices.Sort(names)
	return entries(n, func(key, value *yamldoc.Node) error {
		read := readers[strings.ToLower(key.Value)]
		if read == nil {
			return key.Errorf("there is no key %.40q here%s", key.Value, cmp.Or(suggest.Hint(key.Value, names), "; the keys are "+strings.Join(names, ", ")))
		}
		return read(value)
	})
}

func entries(n *yamldoc.Node, read func(key, value *yamldoc.Node) error) error {
	if n.Kind != yamldoc.Map && n.Kind != yamldoc.Null {
		return n.Errorf("this takes lines of `key: value`, not %s", n.Kind)
	}
	for _, f := range n.Fields {
		if err := read(f.Key, f.Value); err != nil {
			return err
		}
	}
	return nil
}

// items reads a list, or one value for a list of one.
func items(n *yamldoc.Node, read func(*yamldoc.Node) error) error {
	all := n.Items
	if n.Kind == yamldoc.Scalar || n.Kind == yamldoc.Map {
		all = []*yamldoc.Node{n}
	}
	for _, item := range all {
		if item.Kind != yamldoc.Scalar || strings.ContainsRune(item.Value, 0) {
			return item.Errorf("this takes a list of texts, as in [a, b]")
		}
		if err := read(item); err != nil {
			return err
		}
	}
	return nil
}

// wholePath expands a leading ~.
func wholePath(n *yamldoc.Node) (string, error) {
	path := n.Value
	if user, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = user + path[1:]
	}
	if !filepath.IsAbs(path) {
		return "", n.Errorf("%.100q is not a whole path; start it with / or ~/", n.Value)
	}
	return filepath.Clean(path), nil
}

var (
	agentName    = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func parseConfig(data []byte) (*Config, error) {
	doc, err := yamldoc.Parse(data, yamldoc.Limits{Bytes: maxConfig})
	if err != nil {
		return nil, err
	}
	c := &Config{Doubts: yamldoc.Doubts(doc)}
	err = fields(doc, map[string]func(*yamldoc.Node) error{
		"socket": func(n *yamldoc.Node) (err error) {
			c.Socket, err = wholePath(n)
			return err
		},
		"peers": func(n *yamldoc.Node) error {
			return items(n, func(item *yamldoc.Node) error {
				uid, ok := item.Int()
				if c.Peers = append(c.Peers, uid); !ok || uid < 0 {
					return item.Errorf("%.40q is no user id; `id -u USER` prints one", item.Value)
				}
				return nil
			})
		},
		"agents": func(n *yamldoc.Node) error { return entries(n, c.addAgent) },
	})
	if err == nil && len(c.Agents) == 0 {
		err = doc.Errorf("it lists no agent; give each under `agents:`, by a name, with its `command:`")
	}
	return c, err
}

func (c *Config) addAgent(name, n *yamldoc.Node) error {
	a := Agent{Name: strings.ToLower(name.Value), Env: map[string]string{}, Keys: map[string]string{}}
	if !agentName.MatchString(a.Name) || c.agent(a.Name) != nil {
		return name.Errorf("%.70q cannot name an agent; give each its own name, of up to 64 letters, digits, dashes or underscores", name.Value)
	}
	paths := func(into *[]string) func(*yamldoc.Node) error {
		return func(n *yamldoc.Node) error {
			return items(n, func(item *yamldoc.Node) error {
				path, err := wholePath(item)
				*into = append(*into, path)
				return err
			})
		}
	}
	err := fields(n, map[string]func(*yamldoc.Node) error{
		"command": func(n *yamldoc.Node) error {
			return items(n, func(word *yamldoc.Node) (err error) {
				text := word.Value
				if strings.HasPrefix(text, "~/") {
					text, err = wholePath(word)
				}
				a.Command = append(a.Command, text)
				return err
			})
		},
		"env": variables(a.Env), "keys": variables(a.Keys), "read": paths(&a.Read), "write": paths(&a.Write),
		"confine": func(n *yamldoc.Node) error {
			confine, ok := n.Bool()
			if a.Unconfined = !confine; !ok {
				return n.Errorf("confine is true or false")
			}
			return nil
		},
	})
	if err == nil && len(a.Command) == 0 {
		err = name.Errorf("the agent %s has no command; give its program and arguments, as in `command: [gemini, --acp]`", a.Name)
	}
	c.Agents = append(c.Agents, a)
	return err
}

// variables reads names with their values. One without takes that of the bridge's own environment.
func variables(into map[string]string) func(*yamldoc.Node) error {
	inherit := func(name *yamldoc.Node) error {
		value, set := os.LookupEnv(name.Value)
		if !variableName.MatchString(name.Value) {
			return name.Errorf("this is not a variable's name; write `NAME: value`, or only the name") // it may be the key itself
		} else if !set {
			return name.Errorf("this variable has no value here, and none in the bridge's environment; set it in either")
		}
		into[name.Value] = value
		return nil
	}
	return func(n *yamldoc.Node) error {
		if n.Kind != yamldoc.Map {
			return items(n, inherit)
		}
		return entries(n, func(name, value *yamldoc.Node) error {
			switch {
			case value.Kind == yamldoc.Null || !variableName.MatchString(name.Value):
				return inherit(name)
			case value.Kind != yamldoc.Scalar || strings.ContainsRune(value.Value, 0):
				return value.Errorf("a variable's value is one text")
			}
			into[name.Value] = value.Value
			return nil
		})
	}
}

func (c *Config) agent(name string) *Agent {
	if i := slices.IndexFunc(c.Agents, func(a Agent) bool { return a.Name == name }); i >= 0 {
		return &c.Agents[i]
	}
	return nil
}

// program finds the agent's program.
func (a *Agent) program() (string, error) {
	path, err := exec.LookPath(a.Command[0])
	if err != nil {
		return "", api.Errorf(api.CodeNotFound, "the program of the agent %s cannot be run; install it, or correct its command, which is a list such as [gemini, --acp]", a.Name)
	}
	return filepath.Abs(path)
}

func (a *Agent) masker() *mask.Masker {
	var keys []string
	for _, key := range a.Keys {
		keys = append(keys, key)
	}
	return mask.New().With(keys...)
}
