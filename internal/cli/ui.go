package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/internal/cli/ui"
)

func newUICommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:     "ui",
		Short:   "Serve a read-only page of owners and clusters",
		Long:    "Serve a live page on loopback until interrupted. It reads with your own rights, and only the printed address opens it.",
		Example: "  tenure ui\n  tenure ui --context prod --port 8420",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			read, err := statusReader(cmd.Context(), kube, nil)
			if err != nil {
				return err
			}
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
			if err != nil {
				return fmt.Errorf("%w; choose another --port, or leave it out", err)
			}
			token := rand.Text()
			server := &http.Server{Handler: ui.Handler(token, listener.Addr().(*net.TCPAddr).Port, read), ReadHeaderTimeout: 10 * time.Second}
			defer context.AfterFunc(cmd.Context(), func() { _ = server.Close() })()
			fmt.Fprintf(cmd.OutOrStdout(), "Open http://%s/%s/ (Ctrl-C stops it)\n", listener.Addr(), token)
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "the port on 127.0.0.1 (default: a free one)")
	return cmd
}
