package warden

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
)

// usagePause spares the hub a status write for each pod.
const usagePause = 3 * time.Second

func (w *Warden) noteUsage(l *ledger, failure error) {
	if len(l.quota) == 0 {
		return
	}
	digest, used, waitingFor := model.Digest(nil, l.quota), l.used(), ""
	if name := l.awaited(true); name != "" {
		waitingFor = "the ResourceQuota " + name + "/" + v1alpha1.ShareName
	} else if moves, _ := l.moves(); len(moves) > 0 || !l.isSettled() {
		waitingFor = settling
	}
	if failure != nil && !apierrors.IsConflict(failure) && !apierrors.IsAlreadyExists(failure) && waitingFor != "" {
		waitingFor = words.Cut("its shares ("+failure.Error()+")", v1alpha1.MaxMessageLength/2)
	}
	w.mu.Lock()
	t := w.of(l.tenant)
	found := &t.findings
	// Room that follows use is no reason for a Tenant that was Ready to stop being so.
	if waitingFor == settling && found.Quota == digest && found.WaitingFor == "" {
		waitingFor = ""
	}
	isUrgent, isNews := found.Quota != digest || (found.WaitingFor == "") != (waitingFor == ""), found.WaitingFor != waitingFor
	isNews = isNews || !equality.Semantic.DeepEqual(found.Used, used)
	wait := time.Until(t.announcedAt.Add(usagePause))
	// After a start, that would say Reconciling for nothing.
	isDue := (isUrgent || isNews && wait <= 0) && (waitingFor != settling || found.Quota == digest)
	if isDue {
		found.Quota, found.Used, found.WaitingFor, t.announcedAt = digest, used, waitingFor, time.Now()
	} else if isNews {
		w.queue.AddAfter(l.tenant, max(wait, time.Second))
	}
	if slices.ContainsFunc(l.accounts, func(a account) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(a.asks)), func(asked ask) bool { return l.now.Sub(asked.at) < askLasts })
	}) {
		w.queue.AddAfter(l.tenant, askLasts)
	}
	w.mu.Unlock()
	if isDue {
		w.Announce(l.tenant)
	}
}

const settling = "its shares to be handed out"

// Findings are what is known of a tenant now.
func (w *Warden) Findings(name string) model.Findings {
	w.mu.Lock()
	defer w.mu.Unlock()
	return cmp.Or(w.tenants[name], &tenant{}).findings
}
