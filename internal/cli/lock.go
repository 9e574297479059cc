package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/internal/model/marks"
)

func newLockCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "lock KIND/NAME",
		Short:   "End an unlock early",
		Long:    "Put an object back under the guard. Tenure then puts back what is declared.",
		Example: "  tenure lock configmap/settings -n shop\n  tenure lock deploy/web -n shop --cluster eu-1",
	}
	objects := newLocator(cmd, kube)
	objects.addMemberFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		object, user, err := findOwned(cmd.Context(), objects, args[0])
		if err == nil && object.GetAnnotations()[marks.UnlockedUntil] != "" {
			err = object.annotate(cmd, map[string]any{marks.UnlockedUntil: nil, marks.UnlockReason: nil}, "Locked", user+" locked it")
		}
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "%s is locked.\n", object)
		}
		return err
	}
	return cmd
}
