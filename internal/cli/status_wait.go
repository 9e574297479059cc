package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure/tenure/api/v1alpha1"
	overview "github.com/tenure/tenure/internal/cli/status"
	"github.com/tenure/tenure/internal/cli/terminal"
)

// tenantsSettle is how long an owner gets to notice that a Tenant has taken its namespace in.
const tenantsSettle = 5 * time.Second

// tenantGrace is for an owner that was applied together with its Tenant, and is Forbidden until that has the namespace.
type tenantGrace struct{ readySince time.Time }

// holds reports whether such a stall may still pass, going by what a read that began at readAt has found.
func (g *tenantGrace) holds(owners []overview.Owner, readAt time.Time) bool {
	if slices.ContainsFunc(owners, func(o overview.Owner) bool { return o.Kind == "Tenant" && o.State != overview.Ready }) {
		g.readySince = time.Time{}
		return true
	}
	if g.readySince.IsZero() {
		g.readySince = time.Now()
	}
	return readAt.Sub(g.readySince) < tenantsSettle && slices.ContainsFunc(owners, func(o overview.Owner) bool { return o.Kind == "Tenant" })
}

// awaitReady returns the last overview, and why it is not Ready. It rides out a server's restart.
func awaitReady(cmd *cobra.Command, all *overview.Overview, read readOverview, timeout time.Duration, needsHealth bool) (*overview.Overview, string) {
	ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
	defer cancel()
	show, finish := newProgress(cmd.ErrOrStderr())
	defer finish()
	start := time.Now()
	var grace tenantGrace
	for failure, readAt := "", start; ; {
		var total v1alpha1.Summary
		var behind *overview.Owner
		stall, isGraced := "", grace.holds(all.Owners, readAt)
		for i, o := range all.Owners {
			if o.State == overview.Stalled {
				stall = fmt.Sprintf("%s is stalled: %s", o.Reference(), o.Message)
				if !isGraced || o.Namespace == "" || o.Reason != string(v1alpha1.ReasonForbidden) {
					return all, stall
				}
			}
			if total.Desired, total.Synced = total.Desired+o.Status.Summary.Desired, total.Synced+o.Status.Summary.Synced; o.State != overview.Ready {
				// An owner whose stall is sat out only waits for another.
				if behind == nil || behind.State == overview.Stalled {
					behind = &all.Owners[i]
				}
			}
		}
		goal := v1alpha1.ConditionReady
		if i := slices.IndexFunc(all.Owners, func(o overview.Owner) bool { return o.Sickness() != nil }); behind == nil && needsHealth && i >= 0 {
			sick := all.Owners[i]
			sick.Reason, sick.Message = sick.Sickness().Reason, sick.Sickness().Message
			behind, goal = &sick, v1alpha1.ConditionHealthy
		}
		if behind == nil {
			return all, ""
		}
		show(total, behind.Reference()+": "+behind.Reason)
		select {
		case <-ctx.Done():
			if cmd.Context().Err() != nil {
				timeout = time.Since(start).Round(time.Second)
			}
			late := fmt.Sprintf("%s is not %s after %s: %s", behind.Reference(), goal, timeout, cmp.Or(failure, behind.Message))
			if stall != "" && (behind.State != overview.Stalled || failure != "") {
				late += "; " + stall
			}
			return all, late
		case <-time.After(250*time.Millisecond + time.Duration(len(all.Owners))*time.Millisecond):
		}
		began := time.Now()
		switch next, err := read(ctx); {
		case err == nil:
			all, failure, readAt = next, "", began
		case apierrors.IsNotFound(err):
			return all, behind.Reference() + " was deleted"
		case ctx.Err() == nil:
			failure = err.Error()
		}
	}
}

// newProgress draws a bar on a terminal, and elsewhere prints a line for each change.
func newProgress(out io.Writer) (show func(total v1alpha1.Summary, what string), finish func()) {
	if !terminal.Is(out) {
		last := ""
		return func(total v1alpha1.Summary, what string) {
			if line := fmt.Sprintf("%d/%d synced, %s", total.Synced, total.Desired, what); line != last {
				last = line
				fmt.Fprintln(out, terminal.Clean(line))
			}
		}, func() {}
	}
	const steps = 1000
	bar := progressbar.NewOptions(steps+1, progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(30),
		progressbar.OptionSetPredictTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	return func(total v1alpha1.Summary, what string) {
		bar.Describe(terminal.Clean(fmt.Sprintf("%d/%d %s", total.Synced, total.Desired, what)))
		_ = bar.Set(steps * int(total.Synced) / max(1, int(total.Desired))) // A closed terminal must not end the wait.
	}, func() { _ = bar.Clear() }
}
