package ui

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/holdings"
)

// One search reads so many clusters, and shows so many objects.
const maxClusters, maxObjects = 50, 300

// Objects searches what the owners have. It reads the clusters when it is asked, since watching them all would cost what the controller does.
type Objects struct {
	*holdings.Lister
	Feed *Feed
	// lists are kept for a moment, so that typing a search reads nothing again.
	lists *cache.Expiring
	asked singleflight.Group
}

const listLife = 5 * time.Second

// NewObjects returns one that has read nothing.
func NewObjects(lister *holdings.Lister, feed *Feed) *Objects {
	return &Objects{Lister: lister, Feed: feed, lists: cache.NewExpiring()}
}

type found struct {
	holdings.Result
	// Total counts the matches, and Unsearched the clusters that were left out.
	Total      int `json:"total"`
	Unsearched int `json:"unsearched"`
}

func (o *Objects) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	owner, cluster, tenant := query.Get("owner"), query.Get("cluster"), query.Get("tenant")
	owners := o.Feed.holders(owner)
	clusters := slices.DeleteFunc(holdings.Clusters(owners), func(name string) bool { return cmp.Or(cluster, name) != name })
	if at := slices.Index(clusters, v1alpha1.Hub); at > 0 {
		clusters[0], clusters[at] = clusters[at], clusters[0]
	}
	key := fmt.Sprintf("%q", []string{owner, cluster, tenant})
	listed, _, _ := o.asked.Do(key, func() (any, error) {
		known, isKnown := o.lists.Get(key)
		if !isKnown {
			known = o.List(context.WithoutCancel(r.Context()), owners, clusters[:min(len(clusters), maxClusters)], tenant)
			o.lists.Set(key, known, listLife)
		}
		return known, nil
	})
	all := listed.(*holdings.Result)
	matches := slices.DeleteFunc(slices.Clone(all.Objects), func(object holdings.Object) bool { return !isMatch(object, query) })
	slices.SortStableFunc(matches, func(a, b holdings.Object) int { return cmp.Compare(calm(a), calm(b)) })
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(found{ // The browser may have left.
		Result: holdings.Result{Objects: matches[:min(len(matches), maxObjects)], Failures: all.Failures},
		Total:  len(matches), Unsearched: max(0, len(clusters)-maxClusters),
	})
}

// calm is 1 for an object that needs nobody.
func calm(object holdings.Object) int {
	if object.State == "Synced" && object.Health == "Healthy" {
		return 1
	}
	return 0
}

func isMatch(o holdings.Object, query url.Values) bool {
	text := strings.ToLower(strings.Join([]string{o.Cluster, o.Kind + "/" + o.Name, o.Namespace + "/" + o.Name, o.Owner, o.State, o.Health}, " "))
	return cmp.Or(query.Get("namespace"), o.Namespace) == o.Namespace && (query.Get("problems") == "" || calm(o) == 0) &&
		!slices.ContainsFunc(strings.Fields(strings.ToLower(query.Get("search"))), func(word string) bool { return !strings.Contains(text, word) })
}
