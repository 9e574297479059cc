package warden

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/marks"
)

const hubAnnotation, fenceAnnotation = marks.HubAnnotation, "tenure.dev/fence"

// requestsAtOnce is for each tenant.
const requestsAtOnce = 8

// keepShares takes one step for a tenant. What it writes comes back as an event, and leads to the next.
func (w *Warden) keepShares(ctx context.Context, tenant string) error {
	l := w.ledger(tenant)
	if l == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*client.AnswerTimeout)
	defer cancel()
	var err error
	if moves, _ := l.moves(); len(moves)+len(w.chores(l)) > 0 || slices.ContainsFunc(l.accounts, l.isStray) {
		// The cache may not have the last write yet, and would then show room that is taken.
		if err = w.readAfresh(ctx, l); err == nil {
			w.forgetStrays(l)
			err = errors.Join(inParallel(ctx, w.chores(l)), w.move(ctx, l))
		}
	}
	w.noteUsage(l, err)
	return err
}

type request = func(context.Context) error

func inParallel(ctx context.Context, requests []request) error {
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for _, send := range requests {
		group.Go(func() error { return send(ctx) })
	}
	return group.Wait()
}

func (w *Warden) readAfresh(ctx context.Context, l *ledger) error {
	var reads []request
	for i, a := range l.accounts {
		reads = append(reads, func(ctx context.Context) (err error) {
			l.accounts[i].share, err = w.Connection.Typed.CoreV1().ResourceQuotas(a.name).Get(ctx, v1alpha1.ShareName, metav1.GetOptions{})
			if client.IsAbsent(err, v1alpha1.ShareName) {
				l.accounts[i].share, err = nil, nil
			}
			return err
		})
	}
	return inParallel(ctx, reads)
}

// chores make and remove shares. A namespace has the mark only while its share counts, and admits no pod without it.
// One that has changed tenants loses the old one's share before it gets the new one's, which starts empty.
func (w *Warden) chores(l *ledger) (chores []request) {
	for _, a := range l.accounts {
		isWanted, isStrangers := l.isMember(a) && a.isOpen, a.share != nil && a.share.Annotations[hubAnnotation] != l.hub
		switch isMarked := a.mark == l.tenant; {
		case isMarked && (!l.isMember(a) || a.isOpen && !l.owns(a)):
			chores = append(chores, func(ctx context.Context) error { return w.mark(ctx, a.name, nil) })
		case !l.isMember(a) && l.owns(a), isWanted && (isStrangers || a.share != nil && a.share.Labels[v1alpha1.ShareOf] == ""):
			chores = append(chores, func(ctx context.Context) error { return w.remove(ctx, a, l.tenant) })
		case isWanted && a.share == nil:
			chores = append(chores, func(ctx context.Context) error { return w.create(ctx, a.name, l) })
		case isWanted && !isMarked && l.counts(a):
			chores = append(chores, func(ctx context.Context) error { return w.mark(ctx, a.name, &l.tenant) })
		}
	}
	return chores
}

func (w *Warden) mark(ctx context.Context, namespace string, tenant *string) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]any{v1alpha1.ShareOf: tenant}}})
	if err == nil {
		_, err = w.Connection.Typed.CoreV1().Namespaces().Patch(ctx, namespace, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	}
	return ctrlclient.IgnoreNotFound(err)
}

const fieldManager = "tenure-shares"

func (w *Warden) remove(ctx context.Context, a account, tenant string) error {
	// The cache may not have a mark that was just made.
	if a.mark == "" || a.mark == tenant {
		if err := w.mark(ctx, a.name, nil); err != nil {
			return err
		}
	}
	asRead := metav1.NewPreconditionDeleteOptions(string(a.share.UID))
	return ctrlclient.IgnoreNotFound(w.Connection.Typed.CoreV1().ResourceQuotas(a.name).Delete(ctx, a.share.Name, *asRead))
}

func (w *Warden) create(ctx context.Context, namespace string, l *ledger) error {
	share := &corev1.ResourceQuota{Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{}}, ObjectMeta: metav1.ObjectMeta{
		Name: v1alpha1.ShareName, Labels: map[string]string{v1alpha1.ShareOf: l.tenant}, Annotations: map[string]string{hubAnnotation: l.hub},
	}}
	for key := range l.quota {
		share.Spec.Hard[key] = resource.Quantity{}
	}
	_, err := w.Connection.Typed.CoreV1().ResourceQuotas(namespace).Create(ctx, share, metav1.CreateOptions{FieldManager: fieldManager})
	return err
}

// move writes each share only if it is as it was read.
//
// A write whose answer was lost, or that an earlier process sent, could still arrive and take room that has since been
// given away. So after either, every share is touched before any grows, which makes such a write fail.
func (w *Warden) move(ctx context.Context, l *ledger) error {
	moves, grows := l.moves()
	mustFence, fence := grows && !w.isFenced(l.tenant), rand.Text()[:8]
	var writes []request
	for _, a := range l.shares() {
		share := a.share.DeepCopy()
		if mustFence {
			share.Annotations[fenceAnnotation] = fence
		} else if share.Spec.Hard = moves[a.name]; share.Spec.Hard == nil {
			continue
		}
		writes = append(writes, func(ctx context.Context) error {
			_, err := w.Connection.Typed.CoreV1().ResourceQuotas(a.name).Update(ctx, share, metav1.UpdateOptions{FieldManager: fieldManager})
			if err != nil && !apierrors.IsConflict(err) {
				w.setFenced(l.tenant, false)
			}
			return err
		})
	}
	err := inParallel(ctx, writes)
	if mustFence && err == nil {
		w.setFenced(l.tenant, true)
	}
	return err
}
