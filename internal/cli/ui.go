package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/internal/cli/holdings"
	"github.com/tenure/tenure/internal/cli/reach"
	"github.com/tenure/tenure/internal/cli/ui"
)

func newUICommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var port uint16
	var members reach.Members
	cmd := &cobra.Command{
		Use:     "ui",
		Short:   "Serve a read-only page of owners, clusters, tenants and objects",
		Long:    "Serve a live page on loopback until interrupted. It reads with your own rights, and only the printed address opens it.",
		Example: "  tenure ui\n  tenure ui --context prod --port 9000",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			read, err := statusReader(cmd.Context(), kube, nil)
			if err != nil {
				return err
			}
			sources, err := pageSources(cmd.Context(), kube, members)
			if err != nil {
				return err
			}
			sources.Overview = read
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: cmp.Or(int(port), usualPort)})
			if err != nil && port == 0 {
				listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			}
			if err != nil {
				return fmt.Errorf("%w; choose another --port, or leave it out", err)
			}
			token := rand.Text()
			server := &http.Server{Handler: ui.Handler(token, listener.Addr().(*net.TCPAddr).Port, sources), ReadHeaderTimeout: 10 * time.Second}
			defer context.AfterFunc(cmd.Context(), func() { _ = server.Close() })()
			fmt.Fprintf(cmd.OutOrStdout(), "Open http://%s/%s/ (Ctrl-C stops it)\n", listener.Addr(), token)
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "the port on 127.0.0.1 (default: 8420, or else a free one)")
	addMembersFlags(cmd, &members)
	return cmd
}

// usualPort lets a link from one person's page open in another's.
const usualPort = 8420

func pageSources(ctx context.Context, kube genericclioptions.RESTClientGetter, members reach.Members) (sources ui.Sources, _ error) {
	hub, err := reachHub(ctx, kube)
	if err != nil {
		return sources, err
	}
	scope, scopeErr := scopeOf(kube)
	lister, err := holdings.NewLister(ctx, hub, members)
	if err := errors.Join(scopeErr, err); err != nil {
		return sources, err
	}
	feed := ui.Follow(ctx, hub, scope)
	return ui.Sources{Events: feed, Objects: ui.NewObjects(lister, feed)}, nil
}
