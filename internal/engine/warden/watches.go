package warden

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/model"
)

// follow runs an informer. Changed is given nil for an object that is gone.
func follow[T any, P interface {
	*T
	runtime.Object
	metav1.Object
}](w *Warden, resource schema.GroupVersionResource, fields string, changed func(namespace string, object P)) (toolscache.Store, toolscache.InformerSynced) {
	store, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ListerWatcher: cache.ListWatch(w.Connection, resource, metav1.ListOptions{FieldSelector: fields}, func(data []byte) runtime.Object {
			object := P(new(T))
			_ = json.Unmarshal(data, object) // A server sends objects that can be read.
			slim(object)
			return object
		}),
		ObjectType: P(new(T)),
		Handler: toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(added any) { changed(added.(P).GetNamespace(), added.(P)) },
			UpdateFunc: func(_, after any) { changed(after.(P).GetNamespace(), after.(P)) },
			DeleteFunc: func(gone any) {
				name, _ := toolscache.DeletionHandlingObjectToName(gone) // An informer's objects have names.
				changed(name.Namespace, nil)
			},
		},
	})
	go informer.RunWithContext(w.process)
	return store, informer.HasSynced
}

func (w *Warden) watchShares() {
	_, hasSynced := follow(w, corev1.SchemeGroupVersion.WithResource("resourcequotas"), "metadata.name="+v1alpha1.ShareName, w.shareChanged)
	go func() {
		if toolscache.WaitForCacheSync(w.process.Done(), hasSynced) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.hasShares = true
			w.enqueueAll()
		}
	}()
}

func (w *Warden) shareChanged(name string, share *corev1.ResourceQuota) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := cmp.Or(w.shares[name], &corev1.ResourceQuota{})
	w.enqueue(w.namespaces[name].tenant, name)
	if w.enqueue(before.Labels[v1alpha1.ShareOf], name); share == nil {
		delete(w.shares, name)
		delete(w.asks, name)
		return
	}
	w.shares[name] = share
	w.enqueue(share.Labels[v1alpha1.ShareOf], name)
	for key := range before.Status.Used {
		// The next pod is most likely as large as the last.
		switch step := amount(share.Status.Used, key) - amount(before.Status.Used, key); {
		case step > 0:
			w.noteAsk(name, key, ask{amount: step, at: time.Now()})
		case step < 0 && !w.asks[name][key].isRefusal:
			delete(w.asks[name], key)
		}
	}
}

func (w *Warden) noteAsk(namespace string, key corev1.ResourceName, asked ask) {
	if w.asks[namespace] == nil {
		w.asks[namespace] = map[corev1.ResourceName]ask{}
	}
	w.asks[namespace][key] = asked
}

var refusal = regexp.MustCompile(`exceeded quota: ` + v1alpha1.ShareName + `, requested: (\S{1,1000}), used: `)

// watchRefusals hears of the pods and claims that controllers could not make. A refusal leaves no other trace.
func (w *Warden) watchRefusals() {
	for _, reason := range []string{"FailedCreate", "FailedBinding"} {
		follow(w, corev1.SchemeGroupVersion.WithResource("events"), "reason="+reason, func(name string, event *corev1.Event) {
			w.Refused(name, cmp.Or(event, &corev1.Event{}).Message)
		})
	}
}

// slim keeps of an Event only what is read, since tenants can write large ones.
func slim(object metav1.Object) {
	object.SetManagedFields(nil)
	if event, isEvent := object.(*corev1.Event); isEvent {
		*event = corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: event.Namespace, Name: event.Name, UID: event.UID, ResourceVersion: event.ResourceVersion},
			Message:    strings.Clone(refusal.FindString(event.Message)),
		}
	}
}

// Refused takes any message about a namespace. If it says that the share there was too small, room is sought.
func (w *Warden) Refused(namespace, message string) {
	found := refusal.FindStringSubmatch(message)
	if found == nil {
		return
	}
	requested, _ := ParseAmounts(found[1]) // One that cannot be read asks for nothing.
	w.mu.Lock()
	defer w.mu.Unlock()
	for key := range cmp.Or(w.shares[namespace], &corev1.ResourceQuota{}).Spec.Hard {
		if wanted := amount(requested, key); wanted > 0 {
			w.noteAsk(namespace, key, ask{amount: wanted, at: time.Now(), isRefusal: true})
		}
	}
	w.enqueue(w.namespaces[namespace].tenant, namespace)
}

func (w *Warden) watchDefaults() {
	changes := make(chan struct{}, 1)
	wake := func() {
		select {
		case changes <- struct{}{}:
		default:
		}
	}
	storage, hasStorage := follow(w, storagev1.SchemeGroupVersion.WithResource("storageclasses"), "", func(string, *storagev1.StorageClass) { wake() })
	priorities, hasPriorities := follow(w, schedulingv1.SchemeGroupVersion.WithResource("priorityclasses"), "",
		func(string, *schedulingv1.PriorityClass) { wake() })
	go func() {
		for toolscache.WaitForCacheSync(w.process.Done(), hasStorage, hasPriorities) {
			w.setDefaults(defaultsAmong(storage.List(), priorities.List()))
			select {
			case <-changes:
			case <-w.process.Done():
				return
			}
		}
	}()
}

// defaultsAmong chooses as a server does: the newest default storage class, and the lowest default priority.
func defaultsAmong(storage, priorities []any) (defaults model.Defaults) {
	var newest *storagev1.StorageClass
	for _, item := range storage {
		class := item.(*storagev1.StorageClass)
		isDefault := class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
		if isDefault && (newest == nil || cmp.Or(newest.CreationTimestamp.Compare(class.CreationTimestamp.Time), cmp.Compare(class.Name, newest.Name)) < 0) {
			newest, defaults.StorageClass = class, class.Name
		}
	}
	var lowest *schedulingv1.PriorityClass
	for _, item := range priorities {
		if class := item.(*schedulingv1.PriorityClass); class.GlobalDefault && (lowest == nil || class.Value < lowest.Value) {
			lowest, defaults.PriorityClass = class, class.Name
		}
	}
	return defaults
}

func (w *Warden) setDefaults(defaults model.Defaults) {
	w.mu.Lock()
	isNew := w.defaults == nil || *w.defaults != defaults
	if w.defaults = &defaults; isNew {
		w.edition++
		for _, t := range w.tenants {
			t.scanAt = time.Now().Add(scanDelay)
		}
	}
	w.mu.Unlock()
	if isNew {
		w.pass(true)
	}
}
