package client

import (
	"context"
	"fmt"
	"time"

	authentication "k8s.io/api/authentication/v1"
	authorization "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

// AnswerTimeout is how long a server that is well takes at most for a few small requests.
const AnswerTimeout = 6 * time.Second

// oldestSupported is the first release in which ValidatingAdmissionPolicy is stable.
var oldestSupported = version.MajorMinor(1, 30)

// Identity is what a cluster says about itself and about the caller.
type Identity struct {
	// ID is the UID of kube-system.
	ID      types.UID
	Version string
	User    model.Account
}

// Vet asks the cluster who it is. One that is too old, or on which the caller is no admin, gives a *model.Fault.
func (c *Connection) Vet(ctx context.Context) (identity Identity, err error) {
	ctx, cancel := context.WithTimeout(ctx, AnswerTimeout)
	defer cancel()
	if identity.Version, err = c.version(ctx); err != nil {
		return identity, err
	}
	review, err := c.Typed.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authentication.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return identity, err
	}
	identity.User = model.AccountOf(review.Status.UserInfo)
	access, err := c.Typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorization.SelfSubjectAccessReview{
		Spec: authorization.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorization.ResourceAttributes{Group: "*", Resource: "*", Verb: "*"}},
	}, metav1.CreateOptions{})
	if err != nil {
		return identity, err
	}
	if !access.Status.Allowed {
		return identity, model.Faultf(v1alpha1.ReasonForbidden,
			"the user %q lacks the rights that Tenure needs to place any kind: bind it to the ClusterRole cluster-admin", identity.User)
	}
	identity.ID, err = c.ID(ctx)
	return identity, err
}

func (c *Connection) version(ctx context.Context) (string, error) {
	served, err := c.Typed.Discovery().ServerVersionWithContext(ctx)
	if err != nil {
		return "", err
	}
	parsed, err := version.ParseGeneric(served.GitVersion)
	if err != nil {
		return "", fmt.Errorf("the server's version: %w", err)
	}
	if parsed.LessThan(oldestSupported) {
		return "", model.Faultf(v1alpha1.ReasonUnsupported,
			"the server runs Kubernetes %s, and Tenure needs %s or later for ValidatingAdmissionPolicy", served.GitVersion, oldestSupported)
	}
	return served.GitVersion, nil
}

// ID returns the UID of kube-system, which a cluster keeps until it is rebuilt.
func (c *Connection) ID(ctx context.Context) (types.UID, error) {
	system, err := c.Typed.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return system.UID, nil
}

// IsLetIn reports whether the server accepts the caller, and whom it acts as.
func (c *Connection) IsLetIn(ctx context.Context) bool {
	_, err := c.Typed.Discovery().ServerVersionWithContext(ctx)
	return err == nil
}
