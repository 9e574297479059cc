package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
)

// quietProbes is how often a probe may fail, at growing intervals, before that is a problem.
const quietProbes, probePause = 30, 100 * time.Millisecond

var errNotInForce = errors.New("a policy is not in force yet")

// checkPrerequisites asks what only the server can say before an object is first placed.
// Once it is, it is kept current come what may, so that access can always be taken away.
func (j *job) checkPrerequisites(ctx context.Context) error {
	if role := j.Want.Role; role != "" {
		_, err := j.site.Cache.Connection.Typed.RbacV1().ClusterRoles().Get(ctx, role, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return model.Faultf(v1alpha1.ReasonInvalid, "There is no ClusterRole %q on this cluster. Create it, or correct its name.", role)
		} else if err != nil {
			return err
		}
	}
	return j.applier.requireInForce(ctx, j, j.Want.Probe)
}

const probeTimeout = 5 * time.Second

// Probe reports whether the policy answered, by refusing, warning or mutating, and any other error.
func Probe(ctx context.Context, c *cache.Cache, probe *model.Probe) (inForce bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	metadata := metav1.ObjectMeta{Name: probe.Name, Labels: probe.Labels, Annotations: map[string]string{model.QuestionAnnotation: probe.Question}}
	if probe.Mutating {
		if c.Peek(builtin.MutatingPolicy).Err != nil {
			return true, nil
		}
		reply, err := c.Connection.Typed.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metadata}, metav1.CreateOptions{DryRun: dryRun})
		// If other admission refuses the namespace, there is no way to tell.
		unknown := apierrors.IsForbidden(err) || apierrors.IsInvalid(err)
		return unknown || err == nil && reply.Annotations[model.QuestionAnnotation] == probe.Answer(), err
	}
	result := c.Connection.Typed.RbacV1().RESTClient().Post().Resource("clusterroles").Param("dryRun", metav1.DryRunAll).
		Body(&rbacv1.ClusterRole{ObjectMeta: metadata}).Do(ctx)
	if strings.Contains(fmt.Sprint(result.Error(), result.Warnings()), probe.Answer()) {
		return true, nil
	}
	return false, result.Error()
}
