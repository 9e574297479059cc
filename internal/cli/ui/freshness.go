package ui

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/operator"
)

// A controller that misses three beats has stopped, or cannot reach the hub.
const hubPatience, pulsePatience = 3 * time.Second, 3*operator.PulsePeriod + time.Second

// pulse is what is known of one controller. Seen is by this machine's clock, so that another's being wrong does no harm.
type pulse struct {
	renewed, seen time.Time
	isHidden      bool
}

// checkUntilFailure reads the controllers' Leases each second, which also shows whether the hub answers.
func (f *Feed) checkUntilFailure(ctx context.Context) {
	for ctx.Err() == nil {
		err := f.readPulses(ctx)
		f.mu.Lock()
		if f.failure = err; f.behind() == nil {
			f.current = time.Now()
		}
		f.mu.Unlock()
		if err != nil {
			return
		}
		sleep(ctx, time.Second)
	}
}

func (f *Feed) readPulses(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, hubPatience)
	defer cancel()
	var leases coordinationv1.LeaseList
	err := f.hub.Read(ctx, coordinationv1.SchemeGroupVersion.WithResource("leases"), v1alpha1.SystemNamespace, "", &leases)
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	shards, before := sets.New(""), f.pulses
	for _, known := range f.entries {
		shards.Insert(known.shard)
	}
	f.pulses = map[string]pulse{}
	for shard := range shards {
		now := pulse{isHidden: err != nil}
		for _, lease := range leases.Items {
			renewed := ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time
			if (lease.Name == operator.LeaseName(shard) || lease.Name == operator.PulseName(shard)) && renewed.After(now.renewed) {
				now.renewed = renewed
			}
		}
		switch earlier, isKnown := before[shard]; {
		case isKnown && earlier.renewed.Equal(now.renewed):
			now.seen = earlier.seen
		case isKnown || now.renewed.After(time.Now()):
			now.seen = time.Now()
		default:
			now.seen = now.renewed
		}
		f.pulses[shard] = now
	}
	return nil
}

// behind says why the feed may lack a change. It needs the lock.
func (f *Feed) behind() error {
	if f.failure != nil {
		return fmt.Errorf("The hub does not answer: %w", f.failure)
	}
	for _, kind := range slices.Sorted(maps.Keys(f.states)) {
		if state := f.states[kind]; state != nil && !apierrors.IsForbidden(state) {
			return fmt.Errorf("The list of %s is not current: %w", kind, state)
		}
	}
	return nil
}

// doubt is a reason not to trust the page. Since is absent if there is no telling.
type doubt struct {
	Message string    `json:"message"`
	Since   time.Time `json:"since,omitzero"`
	// IsOld means that what is shown is out of date, rather than incomplete.
	IsOld bool `json:"isOld"`
}

// doubts needs the lock.
func (f *Feed) doubts() []doubt {
	all := []doubt{}
	// A watch that has ended is begun again within a moment.
	if cause := f.behind(); cause != nil && (f.failure != nil || time.Since(f.current) > hubPatience) {
		return append(all, doubt{words.Sentence(cause.Error()), f.current, true})
	}
	for _, shard := range slices.Sorted(maps.Keys(f.pulses)) {
		controller := strings.TrimSuffix("The controller of the shard "+shard, " of the shard ")
		switch beat := f.pulses[shard]; {
		case beat.isHidden && shard == "":
			all = append(all, doubt{Message: "You may not list the Leases in tenure-system, so this page cannot tell whether the controller runs."})
		case !beat.isHidden && time.Since(beat.seen) > pulsePatience:
			all = append(all, doubt{controller + " is not running, so nothing is repaired and no status is updated.", beat.seen, true})
		}
	}
	var hidden []string
	for _, kind := range slices.Sorted(maps.Keys(f.states)) {
		if apierrors.IsForbidden(f.states[kind]) {
			hidden = append(hidden, kind)
		}
	}
	if len(hidden) > 0 {
		all = append(all, doubt{Message: "You may not list " + strings.Join(hidden, ", ") + ", so those are not shown."})
	}
	if f.scope.Only {
		all = append(all, doubt{Message: "Only the namespace " + f.scope.Namespace + " is shown."})
	}
	return all
}
