package cli

import (
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/internal/platform/home"
)

func (a *app) serveCommand() *cobra.Command {
	var options ServeOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon",
		Long: `It runs until Ctrl-C or SIGTERM, and then exits with 0. Other commands find it
through the farm's folder. Its full log is logs/daemon.log in that folder.`,
		Example: `sf serve
sf serve --port 0 --home ./farm`,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Port, err = portFlag(cmd); err != nil {
				return err
			}
			if options.Home, err = a.home(); err != nil {
				return err
			}
			defer outliveReaders()()
			options.Ready = func(url string) {
				// A failure to print is kept by a.Out, and is no reason to stop serving.
				_ = a.answer(home.DaemonInfo{URL: url, PID: os.Getpid()}, func() {
					if !a.quiet {
						a.Out.Linef("Super Farm is serving %s at %s", options.Home, url)
					}
					if !a.quiet && a.Out.Terminal { // a script may take the address from the last word
						a.Out.Linef("The panel is at that address, and `sf open` signs a browser in.")
					}
				})
			}
			return a.Err.Data(func(w io.Writer) error {
				options.Log = w
				return a.serve(cmd.Context(), options)
			})
		},
	}
	cmd.Flags().StringVar(&options.Host, "host", "", "the `ADDRESS` to listen on, in place of the setting server.host")
	cmd.Flags().Int("port", 0, "the `PORT` to listen on, in place of the setting server.port; 0 takes any free one")
	return cmd
}

// outliveReaders makes a write to a closed pipe fail, where it would end the
// process, until restore. A command that holds a daemon has to stop it in order.
func outliveReaders() (restore func()) {
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, syscall.SIGPIPE)
	return func() { signal.Stop(ignored) }
}
