package membersource

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/kubeconfig"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/source/inventory"
)

// These are stored formats.
const (
	// originAnnotation has a member's entry.
	originAnnotation = "tenure.dev/imported-from"
	// Each kubeconfig is copied, so that a member can still be released once its entry has gone.
	copyPrefix, copyKey = "imported-", "kubeconfig"
)

const writers = 8

// pass brings one source's members in line with one reading.
type pass struct {
	source  *v1alpha1.MemberSource
	client  ctrlclient.Client
	secrets corev1client.SecretInterface
	// byName has every member, and byOrigin and copies only this source's.
	byName, byOrigin map[string]*v1alpha1.MemberCluster
	copies           map[string]*corev1.Secret

	work          errgroup.Group
	mu            sync.Mutex
	problems      []v1alpha1.EntryProblem
	kept, leaving int
}

func (r *reconciler) keep(ctx context.Context, source *v1alpha1.MemberSource, reading *inventory.Reading) (*pass, error) {
	hub := r.host.Hub.Connection
	p := &pass{
		source: source, client: r.host.Manager.GetClient(), secrets: hub.Typed.CoreV1().Secrets(v1alpha1.SystemNamespace),
		byName: map[string]*v1alpha1.MemberCluster{}, byOrigin: map[string]*v1alpha1.MemberCluster{}, copies: map[string]*corev1.Secret{},
	}
	// A cache could lack a member that the last pass made, whose kubeconfig would then look unused.
	members, err := stored.List(ctx, hub, "memberclusters", &v1alpha1.MemberCluster{})
	if err != nil {
		return nil, err
	}
	for _, member := range members {
		if p.byName[member.Name] = member; member.Labels[v1alpha1.SourceLabel] == source.Name {
			p.byOrigin[cmp.Or(member.Annotations[originAnnotation], member.Name)] = member
		}
	}
	copies, err := p.secrets.List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.SourceLabel + "=" + source.Name})
	if err != nil {
		return nil, err
	}
	for i := range copies.Items {
		if name, isCopy := strings.CutPrefix(copies.Items[i].Name, copyPrefix); isCopy {
			p.copies[name] = &copies.Items[i]
		}
	}
	p.work.SetLimit(writers)
	for _, entry := range reading.Entries {
		if _, err := kubeconfig.Vet(entry.Kubeconfig, r.allowedPlugins); err != nil && entry.Problem == "" {
			entry.Problem = words.Cut("Its kubeconfig is refused: "+words.Sentence(err.Error()), v1alpha1.MaxMessageLength)
		}
		p.admit(ctx, entry)
	}
	p.dismiss(ctx, reading)
	r.members.Store(int64(max(len(members), p.kept)))
	return p, p.work.Wait()
}

func (p *pass) complain(origin, message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.problems = append(p.problems, v1alpha1.EntryProblem{Entry: origin, Message: words.Cut(message, v1alpha1.MaxMessageLength)})
}

// do lets one entry's failure stop no other. Admission may quote a Secret that it refuses, so only the reason is told.
func (p *pass) do(origin, what string, write func() error) {
	p.work.Go(func() error {
		if err := write(); err != nil {
			p.complain(origin, fmt.Sprintf("Cannot %s: %s.", what, cmp.Or(apierrors.ReasonForError(err), "no answer")))
		}
		return nil
	})
}

var notInAName = regexp.MustCompile("[^a-z0-9]+")

// memberName makes any name a member's. Argo CD's are often ARNs or the names of contexts.
func memberName(given string) string {
	if len(validation.IsDNS1123Label(given)) == 0 {
		return given
	}
	name := strings.Trim(notInAName.ReplaceAllString(strings.ToLower(given), "-"), "-")
	if name == "" || len(name) > validation.DNS1123LabelMaxLength {
		return strings.TrimLeft(name[max(0, len(name)-54):]+"-"+marks.Hash([]byte(given))[:8], "-")
	}
	return name
}

// admit makes or updates an entry's member. That keeps the name that it first got.
func (p *pass) admit(ctx context.Context, entry inventory.Entry) {
	member := p.byOrigin[entry.Origin]
	if delete(p.byOrigin, entry.Origin); entry.Problem != "" {
		p.complain(entry.Origin, entry.Problem)
	}
	switch name := memberName(entry.Name); {
	case member != nil && member.DeletionTimestamp != nil:
		p.complain(entry.Origin, fmt.Sprintf("Its member %s is leaving, and is imported again once it has gone.", member.Name))
		return
	case member != nil:
	// It would only be a member that holds every rollout.
	case entry.IsUnborn:
		return
	case name == v1alpha1.Hub || p.byName[name] != nil:
		p.complain(entry.Origin, fmt.Sprintf("The name %s belongs to another cluster or member. Rename the entry, or have that member leave.", name))
		return
	default:
		member = &v1alpha1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: []string{v1alpha1.Finalizer}}}
		p.byName[name] = member
	}
	p.kept++
	known := p.copies[member.Name]
	p.do(entry.Origin, "store the member "+member.Name, func() error {
		if err := p.storeCopy(ctx, member.Name, known, entry); err != nil {
			return err
		}
		return p.storeMember(ctx, member, entry)
	})
}

func (p *pass) storeCopy(ctx context.Context, name string, known *corev1.Secret, entry inventory.Entry) (err error) {
	secret := cmp.Or(known, &corev1.Secret{}).DeepCopy()
	secret.Name, secret.Labels = copyPrefix+name, labels.Merge(secret.Labels, labels.Set{v1alpha1.SourceLabel: p.source.Name})
	// The last good kubeconfig stays beside a problem, for the member's release.
	if delete(secret.Annotations, v1alpha1.ImportProblemAnnotation); entry.Problem != "" {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, v1alpha1.ImportProblemAnnotation, entry.Origin+": "+entry.Problem)
	} else {
		secret.Data = map[string][]byte{copyKey: entry.Kubeconfig}
	}
	if known == nil {
		_, err = p.secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else if !equality.Semantic.DeepEqual(known, secret) {
		_, err = p.secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return err
}

func labelsFor(source *v1alpha1.MemberSource, entry inventory.Entry) labels.Set {
	given := labels.Set{}
	for _, key := range source.Spec.CopyLabels {
		if value, has := entry.Labels[key]; has {
			given[key] = value
		}
	}
	for key, value := range source.Spec.Labels {
		given[key] = string(value)
	}
	given[v1alpha1.SourceLabel] = source.Name
	return given
}

// imported leaves what people have set: other labels, and a drain.
func imported(source *v1alpha1.MemberSource, known *v1alpha1.MemberCluster, entry inventory.Entry) *v1alpha1.MemberCluster {
	member := known.DeepCopy()
	// A key that the spec no longer names stays. It may be misspelt, and dropping a label prunes.
	for _, key := range source.Spec.CopyLabels {
		delete(member.Labels, key)
	}
	member.Labels = labels.Merge(member.Labels, labelsFor(source, entry))
	member.Annotations = labels.Merge(member.Annotations, labels.Set{originAnnotation: entry.Origin})
	member.Spec.KubeconfigSecretRef = v1alpha1.SecretKey{Namespace: v1alpha1.SystemNamespace, Name: copyPrefix + member.Name, Key: copyKey}
	return member
}

func (p *pass) storeMember(ctx context.Context, known *v1alpha1.MemberCluster, entry inventory.Entry) error {
	member := imported(p.source, known, entry)
	switch {
	case known.UID == "":
		return p.client.Create(ctx, member)
	case equality.Semantic.DeepEqual(known, member):
		return nil
	}
	// Its status changes by itself, so the UID stands in for the version.
	before := known.DeepCopy()
	before.UID = ""
	return p.client.Patch(ctx, member, ctrlclient.MergeFrom(before))
}

// isInDoubt is true if a namespace that cannot be listed may be a misspelling of the entry's.
func isInDoubt(origin string, reading *inventory.Reading) bool {
	namespace, _, _ := strings.Cut(origin, "/")
	return len(reading.Unlisted) > 0 && !reading.Listed.Has(namespace)
}

// dismiss has the members leave whose entries have gone, and deletes the kubeconfigs of those that have left.
func (p *pass) dismiss(ctx context.Context, reading *inventory.Reading) {
	for origin, member := range p.byOrigin {
		if isInDoubt(origin, reading) {
			p.kept++
		} else if p.leaving++; member.DeletionTimestamp == nil {
			p.do(origin, "have the member "+member.Name+" leave", func() error {
				return ctrlclient.IgnoreNotFound(p.client.Delete(ctx, member, ctrlclient.Preconditions{UID: &member.UID}))
			})
		}
	}
	for name, secret := range p.copies {
		if p.byName[name] == nil {
			p.do(name, "delete the Secret "+secret.Name, func() error {
				return ctrlclient.IgnoreNotFound(p.secrets.Delete(ctx, secret.Name, *metav1.NewPreconditionDeleteOptions(string(secret.UID))))
			})
		}
	}
}
