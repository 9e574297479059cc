package membership

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
)

var errNotReleased, errStillJoined = errors.New("not released"), errors.New("still joined")

// Leave removes a member and undoes Join. It returns what happened, a sentence each.
func Leave(ctx context.Context, hub ctrlclient.WithWatch, name string) ([]string, error) {
	hubID, err := clusterID(ctx, hub)
	if err != nil {
		return nil, err
	}
	var member v1alpha1.MemberCluster
	if hub.Get(ctx, ctrlclient.ObjectKey{Name: name}, &member) == nil && member.DeletionTimestamp == nil {
		source := member.Labels[v1alpha1.SourceLabel]
		if source != "" && !apierrors.IsNotFound(hub.Get(ctx, ctrlclient.ObjectKey{Name: source}, &v1alpha1.MemberSource{})) {
			return nil, fmt.Errorf("the MemberSource %s would import %s again; take it out of that inventory, or out of the source's selector", source, name)
		}
	}
	secret := &corev1.Secret{}
	if err := hub.Get(ctx, ctrlclient.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: "member-" + name}, secret); ctrlclient.IgnoreNotFound(err) != nil {
		return nil, err
	}
	wasJoined := secret.Labels[joinedLabel] == name
	outcome, err := remove(ctx, hub, name)
	switch {
	case apierrors.IsNotFound(err) && wasJoined:
		outcome = metav1.Condition{Status: metav1.ConditionTrue, Message: "Its MemberCluster was already deleted."}
	case apierrors.IsNotFound(err):
		return nil, noSuchMember(name)
	case err != nil:
		return nil, err
	}
	report := []string{outcome.Message}
	if !wasJoined {
		return report, nil
	}
	account := accountName(hubID)
	err = errNotReleased
	if outcome.Status == metav1.ConditionTrue {
		err = revoke(ctx, hub, secret.Data[secretKey], account)
	}
	switch {
	case err == nil:
		report = append(report, "Removed the hub's account there.")
	case errors.Is(err, errStillJoined):
		report = append(report, "The hub's account there stays, as the cluster is a member under another name.")
	default:
		report = append(report, "The hub's account there is still a cluster admin. To remove it and its token, run there: "+
			"kubectl delete clusterrolebinding "+account)
	}
	return report, ctrlclient.IgnoreNotFound(hub.Delete(ctx, secret, ctrlclient.Preconditions{UID: &secret.UID}))
}

// remove deletes a MemberCluster and returns its last word on releasing.
func remove(ctx context.Context, hub ctrlclient.WithWatch, name string) (metav1.Condition, error) {
	outcome := metav1.Condition{Message: "The hub never connected to it."}
	changes, err := hub.Watch(ctx, &v1alpha1.MemberClusterList{}, ctrlclient.MatchingFields{"metadata.name": name})
	if err != nil {
		return outcome, err
	}
	defer changes.Stop()
	if err := hub.Delete(ctx, &v1alpha1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
		return outcome, err
	}
	cause := "is tenure run running?"
	for change := range changes.ResultChan() {
		if cluster, isCluster := change.Object.(*v1alpha1.MemberCluster); isCluster {
			if released := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReleased); released != nil {
				outcome, cause = *released, released.Message
			}
		}
		if change.Type == watch.Deleted {
			return outcome, nil
		}
	}
	return outcome, fmt.Errorf("%s is still leaving (%s); run this again to finish", name, cause)
}

func revoke(ctx context.Context, hub ctrlclient.Client, stored []byte, account string) error {
	ctx, cancel := context.WithTimeout(ctx, client.AnswerTimeout)
	defer cancel()
	member, err := connectAsStored(stored)
	if err != nil {
		return err
	}
	id, err := member.ID(ctx)
	if err != nil {
		return err
	}
	var members v1alpha1.MemberClusterList
	if err := hub.List(ctx, &members); err != nil {
		return err
	}
	if slices.ContainsFunc(members.Items, func(other v1alpha1.MemberCluster) bool { return other.Status.ClusterID == string(id) }) {
		return errStillJoined
	}
	return revokeAccess(ctx, member, account)
}
