package orphans

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/membership"
	"github.com/tenure/tenure/internal/cli/terminal"
	"github.com/tenure/tenure/internal/cli/uninstall"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/engine/search"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/operator/catalog"
)

const concurrentClusters = 8

// Orphan is one such object.
type Orphan struct {
	Cluster   string `json:"cluster"`
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Owner is the one that its marks name.
	Owner string `json:"owner"`

	holding search.Holding
	finder  *search.Search
}

// Found is the result of a search.
type Found struct {
	Orphans []Orphan `json:"orphans"`
	// NotSearched names each cluster or kind that may hold more, with the cause.
	NotSearched []string `json:"notSearched,omitempty"`
}

// Options bound a search.
type Options struct {
	AllowedPlugins []string
	// Namespace, if set, leaves out the objects of all others, and those that have none.
	Namespace string
	// MaxMembers, if set, leaves out the members of a larger fleet.
	MaxMembers int
	// Patience, if set, is how long the clusters have.
	Patience time.Duration
}

// claim is an owner's word that it may have objects of a kind on a cluster.
type claim struct{ cluster, kind string }

// Find searches the hub and its members. It fails unless the caller may list every owner.
func Find(ctx context.Context, hub *client.Connection, options Options) (*Found, error) {
	hubID, err := membership.HubID(ctx, hub)
	if err != nil {
		return nil, err
	}
	claims, err := readClaims(ctx, hub, hubID)
	if err != nil {
		return nil, err
	}
	members, err := stored.List(ctx, hub, "memberclusters", &v1alpha1.MemberCluster{})
	if err != nil {
		return nil, err
	}
	found := &Found{Orphans: []Orphan{}}
	if options.MaxMembers > 0 && len(members) > options.MaxMembers {
		found.NotSearched, members = []string{fmt.Sprintf("%d members, as that takes a while", len(members))}, nil
	}
	timed, cancel := context.WithTimeout(ctx, cmp.Or(options.Patience, time.Hour))
	defer cancel()
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(concurrentClusters)
	searchOne := func(name string, connect func() (*client.Connection, error)) {
		group.Go(func() (err error) {
			finder := &search.Search{Hub: hubID, Except: func(kind schema.GroupKind) []string { return claims[claim{name, kind.String()}] }}
			var holdings []search.Holding
			if finder.Connection, err = connect(); err == nil {
				holdings, err = finder.Holdings(timed)
			}
			mu.Lock()
			defer mu.Unlock()
			found.add(name, finder, slices.DeleteFunc(holdings,
				func(h search.Holding) bool { return options.Namespace != "" && h.Namespace != options.Namespace }), err)
			return nil
		})
	}
	searchOne(v1alpha1.Hub, func() (*client.Connection, error) { return hub, nil })
	for _, member := range members {
		if member.Status.ClusterID != "" && member.DeletionTimestamp == nil {
			searchOne(member.Name, func() (*client.Connection, error) {
				return fleet.Connect(timed, hub, member, options.AllowedPlugins)
			})
		}
	}
	_ = group.Wait() // Each failure is in NotSearched.
	slices.Sort(found.NotSearched)
	slices.SortStableFunc(found.Orphans, func(a, b Orphan) int { return strings.Compare(a.Cluster, b.Cluster) })
	return found, found.confirm(ctx, hub, hubID)
}

func (f *Found) add(cluster string, finder *search.Search, holdings []search.Holding, err error) {
	if err != nil {
		f.NotSearched = append(f.NotSearched, fmt.Sprintf("%s (%v)", cluster, err))
	}
	for _, kind := range finder.Skipped() {
		f.NotSearched = append(f.NotSearched, cluster+": "+kind)
	}
	for _, h := range holdings {
		// The guard, and what tenants share, have no resource.
		if name := marks.ParseOwner(h.Owner); !h.IsOf(name) || name.Kind != marks.GuardKind && name.Kind != marks.TenancyKind {
			f.Orphans = append(f.Orphans,
				Orphan{Cluster: cluster, Group: h.Group, Kind: h.Kind, Namespace: h.Namespace, Name: h.Name, Owner: h.Owner, holding: h, finder: finder})
		}
	}
}

// confirm drops the objects of owners that were applied during the search. An owner stores its claim before it writes.
func (f *Found) confirm(ctx context.Context, hub *client.Connection, hubID string) error {
	if len(f.Orphans) == 0 {
		return nil
	}
	claims, err := readClaims(ctx, hub, hubID)
	f.Orphans = slices.DeleteFunc(f.Orphans, func(o Orphan) bool {
		return slices.Contains(claims[claim{o.Cluster, o.holding.GroupKind.String()}], o.holding.OwnerID())
	})
	return err
}

func readClaims(ctx context.Context, hub *client.Connection, hubID string) (map[claim][]string, error) {
	claims := map[claim][]string{}
	kinds, err := catalog.OwnersOn(ctx, hub)
	if err != nil {
		return nil, err
	}
	for _, kind := range kinds {
		owners, err := stored.List(ctx, hub, kind.Stored(), kind.New().(owner.Object))
		if ctrlclient.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("cannot list %s: %w", kind.Plural, err)
		}
		for _, subject := range owners {
			id := marks.Owner{Kind: kind.OwnerKind(), Namespace: subject.GetNamespace(), Name: subject.GetName()}.ID(hubID)
			for _, entry := range subject.OwnerStatus().Inventory {
				for _, held := range entry.Kinds {
					claims[claim{entry.Cluster, held}] = append(claims[claim{entry.Cluster, held}], id)
				}
			}
		}
	}
	return claims, nil
}

// Release takes the marks off, and deletes only Tenure's own policies and roles, as an uninstall does.
// It leaves an object that has changed since it was found, and returns how many it did not leave.
func (f *Found) Release(ctx context.Context) (total int, err error) {
	bySearch := map[*search.Search][]search.Holding{}
	for _, orphan := range f.Orphans {
		bySearch[orphan.finder] = append(bySearch[orphan.finder], orphan.holding)
	}
	for finder, holdings := range bySearch {
		done, failure := finder.CarryOut(ctx, holdings, uninstall.Fate)
		total, err = total+done, errors.Join(err, failure)
	}
	return total, err
}

// Print lists up to limit orphans.
func (f *Found) Print(out *terminal.Printer, limit int) {
	rows := [][]string{{"ORPHAN", "CLUSTER", "MARKED AS OWNED BY", "ON RELEASE"}}
	for _, o := range f.Orphans[:min(len(f.Orphans), limit)] {
		fate := "deleted"
		if uninstall.Fate(o.holding) == search.Released {
			fate = "kept"
		}
		rows = append(rows, []string{o.holding.Key.String(), o.Cluster, o.Owner, fate})
	}
	if len(f.Orphans) > 0 {
		out.Table("", rows, func(row int) terminal.Style { return []terminal.Style{terminal.Bold, terminal.Yellow}[min(row, 1)] })
	}
	for _, place := range f.NotSearched {
		out.Line("", terminal.Faint, "Not searched for orphans: "+place)
	}
}
