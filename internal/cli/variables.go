package cli

import (
	"os"
	"strings"
)

func parseVariables(assignments, secrets []string) (map[string]string, error) {
	return parseValues("--var", "--secret", assignments, secrets)
}

// parseValues is parseVariables for flags of any names.
func parseValues(valueFlag, secretFlag string, assignments, secrets []string) (map[string]string, error) {
	variables := map[string]string{}
	for _, assignment := range assignments {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok || name == "" {
			return nil, usagef("%s takes NAME=VALUE, not %q", valueFlag, assignment)
		}
		variables[name] = value
	}
	for _, name := range secrets {
		if name == "" || strings.Contains(name, "=") {
			return nil, usagef("%s takes only a NAME; put the value in the environment variable of that name", secretFlag)
		}
		if _, twice := variables[name]; twice {
			return nil, usagef("the variable %s is given twice", name)
		}
		variables[name] = ""
	}
	return variables, nil
}

func (a *app) secret(name string) (string, error) { return a.secretFor("--secret", name) }

func (a *app) secretFor(flag, name string) (string, error) {
	if value := os.Getenv(name); value != "" {
		return value, nil
	}
	if !a.CanPrompt() {
		return "", usagef("%s %s: there is no terminal to ask on; set the environment variable %[2]s", flag, name)
	}
	return a.Secret("Value of " + name)
}
