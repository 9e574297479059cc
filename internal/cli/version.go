package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/internal/cli/terminal"
)

// version is set by the Makefile. A plain go install has the module's version instead.
var version string

func currentVersion() string {
	if build, known := debug.ReadBuildInfo(); known && version == "" {
		return build.Main.Version
	}
	return version
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Example: "  tenure version\n  tenure version -o json", Args: cobra.NoArgs}
	output := addFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		facts := map[string]string{"version": currentVersion(), "go": runtime.Version(), "platform": runtime.GOOS + "/" + runtime.GOARCH}
		return output.print(cmd, facts, func(out *terminal.Printer) {
			out.Line("", terminal.Plain, fmt.Sprintf("tenure %s (%s, %s)", facts["version"], facts["go"], facts["platform"]))
		})
	}
	return cmd
}
