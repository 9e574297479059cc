package own

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/warden"
)

// Reserve adds to a namespace's reservation, in which 0 ends one. It returns the share once that holds it, or else as it is when time is up.
func Reserve(
	ctx context.Context, cluster *client.Connection, name string, asked corev1.ResourceList, timeout time.Duration,
) (share string, isMet bool, _ error) {
	core := cluster.Typed.CoreV1()
	namespace, err := core.Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", false, err
	}
	now, err := core.ResourceQuotas(name).Get(ctx, v1alpha1.ShareName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", false, fmt.Errorf("the namespace %s has no share: it is in no tenant that has a quota", name)
	} else if err != nil {
		return "", false, err
	}
	reserved, _ := warden.ParseAmounts(namespace.Annotations[v1alpha1.ReserveAnnotation]) // One that cannot be read is replaced.
	all := corev1.ResourceList{}
	maps.Copy(all, reserved)
	for key, wanted := range asked {
		if _, has := now.Spec.Hard[key]; !has && !wanted.IsZero() {
			return "", false, fmt.Errorf("the tenant's quota has no %s; it has %v", key, slices.Sorted(maps.Keys(now.Spec.Hard)))
		}
		all[key] = wanted
	}
	if err := annotate(ctx, cluster, name, all); err != nil {
		return "", false, err
	}
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, timeout, true, func(ctx context.Context) (bool, error) {
		latest, err := core.ResourceQuotas(name).Get(ctx, v1alpha1.ShareName, metav1.GetOptions{})
		if err != nil {
			return false, ctx.Err()
		}
		now, isMet = latest, true
		for key, wanted := range asked {
			isMet = isMet && wanted.Cmp(now.Status.Hard[key]) <= 0
		}
		return isMet, nil
	})
	if wait.Interrupted(err) {
		err = nil
	}
	return usage(now.Status.Used, now.Status.Hard), isMet, err
}

func annotate(ctx context.Context, cluster *client.Connection, namespace string, reserved corev1.ResourceList) error {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(reserved)) {
		if amount := reserved[key]; !amount.IsZero() {
			pairs = append(pairs, string(key)+"="+amount.String())
		}
	}
	var text *string
	if len(pairs) > 0 {
		text = new(strings.Join(pairs, ","))
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]any{v1alpha1.ReserveAnnotation: text}}})
	if err == nil {
		_, err = cluster.Typed.CoreV1().Namespaces().Patch(ctx, namespace, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}
