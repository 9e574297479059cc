package shelf

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/chart"
	"github.com/tenure/tenure/internal/render/placement"
	"github.com/tenure/tenure/internal/source/archive"
)

const (
	firstRetry, lastRetry = 10 * time.Second, 5 * time.Minute
	// patience is how long an owner that has no revision yet waits for a download, before it goes on without.
	patience = 2 * time.Second
)

// Shelf has one owner's charts, and the values that they name.
type Shelf struct {
	// Process outlasts each call.
	Process   context.Context
	IsPreview bool
	Owner     marks.Owner
	// Changed is called when another Take may give something else.
	Changed func()

	stale     atomic.Bool
	downloads map[string]*download
	// files has an entry for each of spec.charts.
	files []valuesFiles
	last  []placement.Chart
	// kept are the charts that the hub was last left with.
	kept sets.Set[string]
}

// Stock is what a Shelf has at one moment.
type Stock struct {
	// Charts has an entry for each that was asked for, and InUse for each that is fetched.
	Charts   []placement.Chart
	InUse    []v1alpha1.ChartStatus
	Problems []v1alpha1.Problem
	// WaitingFor names a download. JustBegan means that it is worth waiting for.
	WaitingFor       string
	JustBegan, IsNew bool
	RetryAfter       time.Duration
}

type valuesFiles struct {
	merged map[string]any
	hidden model.Hidden
	// isKnown may be true despite a fault, for values that were read before it.
	isKnown bool
	fault   *model.Fault
}

// Take starts the downloads that are missing. HadCharts says whether the hub may hold some from before.
func (s *Shelf) Take(ctx context.Context, entries []v1alpha1.Chart, hub *engine.Engine, edited, hadCharts bool) *Stock {
	found := &Stock{}
	if len(entries)+len(s.downloads) == 0 && !hadCharts {
		return found
	}
	if edited {
		hub.Cache.Follow(s.Owner, "charts", interests(entries), func() {
			s.stale.Store(true)
			s.Changed()
		})
	}
	isStale := s.stale.Swap(false) || edited
	if isStale || slices.ContainsFunc(s.files, func(files valuesFiles) bool { return files.fault != nil }) {
		s.readFiles(ctx, entries, hub.Connection, edited)
	}
	inUse := sets.New[string]()
	for i, entry := range entries {
		fetched := s.fetch(ctx, entry, s.store(hub), isStale)
		inUse.Insert(keyOf(entry, entry.Digest), keyOf(entry, ""))
		add(found, entry, fetched, s.files[i])
	}
	found.IsNew, s.last = !reflect.DeepEqual(found.Charts, s.last), found.Charts
	s.stopDownloads(inUse)
	// The last good chart stays for as long as the spec may go back to it.
	if len(found.InUse) == len(entries) && !s.IsPreview && (s.kept == nil || !inUse.Equal(s.kept)) && s.store(hub).Prune(ctx, inUse) == nil {
		s.kept = inUse
	}
	return found
}

// Stop ends all downloads.
func (s *Shelf) Stop() { s.stopDownloads(nil) }

// Discard removes the stored charts.
func (s *Shelf) Discard(ctx context.Context, hub *engine.Engine) error {
	return s.store(hub).Prune(ctx, nil)
}

func add(found *Stock, entry v1alpha1.Chart, fetched *download, files valuesFiles) {
	one := placement.Chart{Name: entry.Name, Namespace: string(entry.Namespace), Chart: entry.Chart, Version: entry.Version, Values: entry.Values}
	retry := func(after time.Duration) {
		found.RetryAfter = min(cmp.Or(found.RetryAfter, lastRetry), max(after, time.Second))
	}
	problem := func(fault *model.Fault) {
		message := fmt.Sprintf("The %s (release %s): %s What is placed stays.", &one, entry.Name,
			words.Sentence(words.Cut(fault.Message, v1alpha1.MaxMessageLength-400)))
		found.Problems = append(found.Problems, v1alpha1.Problem{Reason: fault.Reason, Message: message})
	}
	packed, fault, isDone := fetched.outcome()
	switch {
	case fault != nil:
		problem(fault)
		retry(time.Until(fetched.retryAt()))
	case !isDone:
		found.WaitingFor, found.JustBegan = fmt.Sprintf("the %s to be fetched", &one), found.JustBegan || time.Since(fetched.began) < patience
		retry(patience)
	default:
		found.InUse = append(found.InUse, v1alpha1.ChartStatus{Name: entry.Name, Chart: entry.Chart, Version: entry.Version, Digest: packed.Digest})
	}
	if files.fault != nil {
		problem(files.fault)
		retry(firstRetry)
	}
	if files.isKnown {
		one.Archive, one.Files, one.Hidden = packed.Archive, files.merged, files.hidden
	}
	found.Charts = append(found.Charts, one)
}

func interests(entries []v1alpha1.Chart) (followed []cache.Interest) {
	follow := func(kind, namespace, name string) {
		followed = append(followed, cache.Interest{Kind: corev1.SchemeGroupVersion.WithKind(kind), Namespace: namespace, Name: name})
	}
	for _, entry := range entries {
		for _, source := range entry.ValuesFrom {
			follow(source.Kind, string(source.Namespace), source.Name)
		}
		if entry.SecretRef != nil {
			follow("Secret", v1alpha1.SystemNamespace, entry.SecretRef.Name)
		}
		if entry.Chunks != nil {
			for _, name := range archive.ChunkNames(entry.Chunks) {
				follow(archive.ChunkKind(entry.Chunks), v1alpha1.SystemNamespace, name)
			}
		}
	}
	return followed
}

func (s *Shelf) readFiles(ctx context.Context, entries []v1alpha1.Chart, hub *client.Connection, edited bool) {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	last := s.files
	s.files = make([]valuesFiles, len(entries))
	for i, entry := range entries {
		files := &s.files[i]
		for _, source := range entry.ValuesFrom {
			values, fault := readValues(ctx, hub, source)
			if files.merged, files.fault = chart.MergeValues(files.merged, values), cmp.Or(files.fault, fault); source.Kind == "Secret" {
				files.hidden = append(files.hidden, chart.Texts(values)...)
			}
		}
		// A hub that is away must not look like a change.
		if files.fault != nil && files.fault.Reason == v1alpha1.ReasonUnreachable && !edited && last[i].isKnown {
			files.merged, files.hidden, files.isKnown = last[i].merged, last[i].hidden, true
		}
		files.isKnown = files.isKnown || files.fault == nil
	}
}

func readValues(ctx context.Context, hub *client.Connection, source v1alpha1.ValuesSource) (map[string]any, *model.Fault) {
	place, key := fmt.Sprintf("valuesFrom: the %s %s/%s", source.Kind, source.Namespace, source.Name), cmp.Or(source.Key, "values.yaml")
	data, err := hub.Data(ctx, source.Kind, string(source.Namespace), source.Name)
	text, hasKey := data[key]
	switch {
	case client.IsAbsent(err, source.Name):
		return nil, model.Faultf(v1alpha1.ReasonSourceMissing, "%s does not exist", place)
	case err != nil:
		return nil, model.Faultf(client.ReasonFor(err), "%s cannot be read: %v", place, err)
	case !hasKey:
		return nil, model.Faultf(v1alpha1.ReasonSourceMissing, "%s has no key %s", place, key)
	}
	values, err := chart.ParseValues(text)
	if err != nil {
		return nil, model.Faultf(v1alpha1.ReasonInvalid, "%s, key %s: %v", place, key, err)
	}
	return values, nil
}
