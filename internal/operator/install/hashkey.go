package install

import (
	"context"
	"crypto/rand"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
)

const (
	// manager is not marks.Manager, whose entry would read as a claim by an owner.
	manager       = "tenure-installer"
	hashKeySecret = "tenure-hash-key"
	hashKeyField  = "key"
)

// HashKey returns the key for the hashes on Secrets, and makes it and Tenure's namespace on first use.
// Losing it costs one write to each placed Secret.
func HashKey(ctx context.Context, hub *client.Connection) ([]byte, error) {
	if key, err := ReadHashKey(ctx, hub); !apierrors.IsNotFound(err) {
		return key, err
	}
	if err := makeHashKey(ctx, hub); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, fmt.Errorf("creating the Secret %s/%s: %w", v1alpha1.SystemNamespace, hashKeySecret, err)
	}
	return ReadHashKey(ctx, hub)
}

// ReadHashKey makes nothing.
func ReadHashKey(ctx context.Context, hub *client.Connection) ([]byte, error) {
	secret, err := hub.Typed.CoreV1().Secrets(v1alpha1.SystemNamespace).Get(ctx, hashKeySecret, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if len(secret.Data[hashKeyField]) == 0 {
		return nil, fmt.Errorf("the Secret %s/%s has no %q: delete it and a new one is made", secret.Namespace, secret.Name, hashKeyField)
	}
	return secret.Data[hashKeyField], nil
}

func makeHashKey(ctx context.Context, hub *client.Connection) error {
	core, options := hub.Typed.CoreV1(), metav1.CreateOptions{FieldManager: manager}
	_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.SystemNamespace}}, options)
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	_, err = core.Secrets(v1alpha1.SystemNamespace).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: hashKeySecret}, Immutable: new(true), Data: map[string][]byte{hashKeyField: []byte(rand.Text())},
	}, options)
	return err
}
