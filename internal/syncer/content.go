package syncer

import (
	"context"
	"slices"
	"strings"
	"time"

	authentication "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/internal/render/workload"
)

// syncContent keeps a ConfigMap or a Secret on the hub for as long as a pod on either side names it.
func (s *syncer) syncContent(ctx context.Context, item key) error {
	found, isCopied, _ := s.hub.caches[item.kind].GetByKey(s.Namespace + "/" + s.nameOf(item))
	copied, _ := found.(ctrlclient.Object)
	use := useKey(item.kind, s.nameOf(item))
	users := indexed[corev1.Pod](s.inside.caches[podKind], byUse, use)
	if strings.HasPrefix(item.Name, workload.TokensPrefix) {
		users = slices.DeleteFunc(users, isTurnedAway)
	}
	if len(users) == 0 {
		if !isCopied || len(indexed[corev1.Pod](s.hub.caches[podKind], byUse, use)) > 0 {
			return nil
		}
		return s.remove(ctx, item.kind, copied, nil)
	}
	original, wanted, err := s.readContent(ctx, item, users, copied)
	switch {
	case client.IsAbsent(err, item.Name) && isCopied:
		return s.removeOrphan(ctx, item, copied)
	case client.IsAbsent(err, item.Name), err == nil && wanted == nil:
		return nil
	case err != nil:
		return err
	case !isCopied:
		return s.tell(item, original, s.create(ctx, item.kind, wanted))
	}
	next := copied.DeepCopyObject().(ctrlclient.Object)
	switch next := next.(type) {
	case *corev1.ConfigMap:
		next.Data, next.BinaryData = wanted.(*corev1.ConfigMap).Data, wanted.(*corev1.ConfigMap).BinaryData
	case *corev1.Secret:
		if next.Data = wanted.(*corev1.Secret).Data; next.Type != wanted.(*corev1.Secret).Type {
			return s.remove(ctx, item.kind, copied, nil)
		}
	}
	workload.Remark(next, wanted)
	return s.tell(item, original, s.update(ctx, item.kind, copied, next))
}

// readContent wants nothing if there is nothing to do.
func (s *syncer) readContent(ctx context.Context, item key, users []*corev1.Pod, copied metav1.Object) (runtime.Object, ctrlclient.Object, error) {
	if item.kind == workload.ConfigMap {
		original, err := s.inside.ConfigMaps(item.Namespace).Get(ctx, item.Name, metav1.GetOptions{})
		return original, s.ConfigMap(original), err
	}
	if at := slices.IndexFunc(users, func(pod *corev1.Pod) bool { return workload.TokensOf(pod) == item.Name }); at >= 0 {
		wanted, err := s.tokens(ctx, item, users[at], copied)
		return users[at], wanted, err
	}
	// A pod can name what no Secret can be called.
	if len(validation.IsDNS1123Subdomain(item.Name)) > 0 {
		return nil, nil, nil
	}
	original, err := s.inside.Secrets(item.Namespace).Get(ctx, item.Name, metav1.GetOptions{})
	return original, s.Secret(original), err
}

// A server makes a token of the default length last a year, and ends it with its pod.
const defaultTokenSeconds, yearSeconds = 3607, 365 * 24 * 60 * 60

// tokens returns a Secret with new ones for a pod, once half the life of those that it has is over.
func (s *syncer) tokens(ctx context.Context, item key, pod *corev1.Pod, copied metav1.Object) (ctrlclient.Object, error) {
	if copied != nil {
		if at, err := time.Parse(time.RFC3339, copied.GetAnnotations()[virtual.RenewAnnotation]); err == nil && time.Now().Before(at) {
			s.queue.AddAfter(item, time.Until(at))
			return nil, nil
		}
	}
	if workload.HasEnded(pod) {
		return nil, nil
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: item.Namespace, Name: item.Name, UID: pod.UID}, Data: map[string][]byte{}}
	shortest := int64(yearSeconds)
	for name, token := range workload.Tokens(pod) {
		spec := authentication.TokenRequestSpec{
			ExpirationSeconds: token.ExpirationSeconds,
			BoundObjectRef:    &authentication.BoundObjectReference{APIVersion: "v1", Kind: podKind, Name: pod.Name, UID: pod.UID},
		}
		if token.Audience != "" {
			spec.Audiences = []string{token.Audience}
		} else if ptr.Deref(spec.ExpirationSeconds, 0) == defaultTokenSeconds {
			spec.ExpirationSeconds = new(int64(yearSeconds))
		}
		made, err := s.inside.ServiceAccounts(pod.Namespace).CreateToken(ctx, pod.Spec.ServiceAccountName, &authentication.TokenRequest{Spec: spec},
			metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		secret.Data[name], shortest = []byte(made.Status.Token), min(shortest, ptr.Deref(made.Spec.ExpirationSeconds, yearSeconds))
	}
	wanted := s.Secret(secret)
	wanted.Annotations[virtual.RenewAnnotation] = time.Now().Add(time.Duration(shortest) * time.Second / 2).UTC().Format(time.RFC3339)
	return wanted, nil
}
