package fleet

import (
	"context"
	"fmt"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/kubeconfig"
)

// Connect reaches a member as the hub does, with the kubeconfig that the caller reads from the hub.
func Connect(ctx context.Context, hub *client.Connection, member *v1alpha1.MemberCluster, allowedPlugins []string) (*client.Connection, error) {
	ctx, cancel := context.WithTimeout(ctx, client.AnswerTimeout)
	defer cancel()
	ref := member.Spec.KubeconfigSecretRef
	secret, err := hub.Data(ctx, "Secret", string(ref.Namespace), ref.Name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the kubeconfig of %s: %w", member.Name, err)
	}
	config, err := kubeconfig.Vet(secret[ref.Key], allowedPlugins)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig of %s is refused: %w", member.Name, err)
	}
	connection, err := client.ConnectAlone(config)
	if err == nil {
		if _, err = connection.ID(ctx); err != nil {
			connection.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s at %s: %w", member.Name, config.Host, err)
	}
	return connection, nil
}
