package controlplane

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	authentication "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/tenure/tenure/sandbox/internal/process"
)

// A sandbox has no kubelet. It runs the pods of virtual clusters, and no others, as local processes:
// their own commands and Secrets, with this binary, or the tenure beside it, for every image and free ports on loopback.
const (
	podLabel, namespacePrefix = "tenure.dev/control-plane", "tenure-vc-"
	endpointAnnotation        = "tenure.dev/endpoint"
	storeAnnotation           = "tenure.dev/store-address"
	restartPause              = 2 * time.Second
	tokenLife                 = 365 * 24 * time.Hour
)

type podRunner struct {
	*cluster
	client kubernetes.Interface
	// turns has a mutex for each namespace, whose pods share ports and data.
	turns sync.Map
}

func (c *cluster) runPods(ctx context.Context) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	runner, stops := &podRunner{cluster: c, client: client}, map[types.UID]context.CancelFunc{}
	var running sync.WaitGroup
	defer running.Wait()
	_, pods := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &corev1.Pod{},
		ListerWatcher: cache.NewFilteredListWatchFromClient(client.CoreV1().RESTClient(), "pods", "", func(options *metav1.ListOptions) {
			options.LabelSelector = podLabel
		}),
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(object any) {
				if pod := object.(*corev1.Pod); strings.HasPrefix(pod.Namespace, namespacePrefix) {
					ctx, stop := context.WithCancel(ctx)
					stops[pod.UID] = stop
					running.Go(func() { runner.keep(ctx, pod) })
				}
			},
			DeleteFunc: func(object any) {
				if missed, isMissed := object.(cache.DeletedFinalStateUnknown); isMissed {
					object = missed.Obj
				}
				if stop := stops[object.(*corev1.Pod).UID]; stop != nil {
					stop()
				}
			},
		},
	})
	pods.RunWithContext(klog.NewContext(ctx, klog.Logger{}))
	return nil
}

func (r *podRunner) keep(ctx context.Context, pod *corev1.Pod) {
	turn, _ := r.turns.LoadOrStore(pod.Namespace, &sync.Mutex{})
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := r.run(ctx, pod); err != nil && ctx.Err() == nil {
			_ = r.report(ctx, pod, err) // The next try reports again.
		}
	}, restartPause)
}

func (r *podRunner) run(ctx context.Context, pod *corev1.Pod) error {
	dir := r.file(pod.Namespace)
	volumes, err := r.volumes(ctx, pod, dir)
	if err != nil {
		return err
	}
	own, err := loadOrPickPorts(filepath.Join(dir, "ports.json"))
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := r.report(ctx, pod, errStarting); err != nil {
			return err
		}
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q, %q: %q}}}`, endpointAnnotation, url(own.APIServer), storeAnnotation, address(own.Etcd))
		if _, err := r.client.CoreV1().Services(pod.Namespace).Patch(ctx, "api", types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
		for i, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			replacements := []string{
				"$(KUBERNETES_SERVICE_HOST)", loopback, "$(KUBERNETES_SERVICE_PORT)", strconv.Itoa(r.ports.APIServer),
				"$(BIND_ADDRESS)", loopback, "$(API_PORT)", strconv.Itoa(own.APIServer), "$(STORE_PORT)",
				strconv.Itoa(own.Etcd), "$(PEER_PORT)", strconv.Itoa(own.EtcdPeer),
			}
			for _, mount := range container.VolumeMounts {
				replacements = append(replacements, "="+mount.MountPath+"/", "="+volumes[mount.Name]+"/")
			}
			command := r.command(container.Name)
			if container.Command[0] == "tenure" {
				command = []string{filepath.Join(filepath.Dir(r.self), "tenure")}
			}
			for _, flag := range container.Command[1:] {
				command = append(command, strings.NewReplacer(replacements...).Replace(flag))
			}
			log := filepath.Join(dir, container.Name+".log")
			if i < len(pod.Spec.InitContainers) && container.RestartPolicy == nil {
				if err := process.Run(ctx, log, command); !errors.Is(err, process.ErrExited) {
					return err
				}
				continue
			}
			group.Go(func() error { return process.Run(ctx, log, command) })
			if probe := container.StartupProbe; probe != nil {
				if err := awaitProbe(ctx, url(own.APIServer), probe.HTTPGet.Path); err != nil {
					return err
				}
			}
		}
		return r.report(ctx, pod, nil)
	})
	return group.Wait()
}

// volumes returns the folder of each. A new claim starts empty.
func (r *podRunner) volumes(ctx context.Context, pod *corev1.Pod, dir string) (map[string]string, error) {
	folders := map[string]string{}
	for _, volume := range pod.Spec.Volumes {
		folder := filepath.Join(dir, volume.Name)
		if source := volume.PersistentVolumeClaim; source != nil {
			claim, err := r.client.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, source.ClaimName, metav1.GetOptions{})
			if err != nil {
				return nil, err
			}
			folder = filepath.Join(dir, string(claim.UID))
		}
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
		if volume.Projected != nil {
			if err := r.writeAccount(ctx, pod, folder); err != nil {
				return nil, err
			}
		}
		if folders[volume.Name] = folder; volume.Secret == nil {
			continue
		}
		secret, err := r.client.CoreV1().Secrets(pod.Namespace).Get(ctx, volume.Secret.SecretName, metav1.GetOptions{})
		for _, item := range volume.Secret.Items {
			err = errors.Join(err, os.WriteFile(filepath.Join(folder, item.Path), secret.Data[item.Key], 0o600))
		}
		if err != nil {
			return nil, err
		}
	}
	return folders, nil
}

// writeAccount leaves the token of a pod's account, and the server's authority, in a folder.
func (r *podRunner) writeAccount(ctx context.Context, pod *corev1.Pod, folder string) error {
	request := &authentication.TokenRequest{Spec: authentication.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLife.Seconds()))}}
	token, err := r.client.CoreV1().ServiceAccounts(pod.Namespace).CreateToken(ctx, pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	authority, err := os.ReadFile(r.file("ca.crt"))
	return errors.Join(err, os.WriteFile(filepath.Join(folder, "ca.crt"), authority, 0o600),
		os.WriteFile(filepath.Join(folder, "token"), []byte(token.Status.Token), 0o600))
}

func awaitProbe(ctx context.Context, server, path string) error {
	// A kubelet checks no certificate either.
	client, err := kubernetes.NewForConfig(&rest.Config{Host: server, QPS: -1, TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		return client.Discovery().RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error() == nil, nil
	})
}

var errStarting = errors.New("starting")

// report says that the pod is ready, or why not.
func (r *podRunner) report(ctx context.Context, pod *corev1.Pod, failure error) error {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	container := corev1.ContainerStatus{Name: pod.Spec.Containers[0].Name, Image: pod.Spec.Containers[0].Image, Ready: failure == nil}
	if failure != nil {
		ready.Status, container.State.Waiting = corev1.ConditionFalse, &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: failure.Error()}
	}
	if errors.Is(failure, errStarting) {
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	}
	patch, err := json.Marshal(map[string]any{"status": corev1.PodStatus{
		Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{ready}, ContainerStatuses: []corev1.ContainerStatus{container},
	}})
	if err == nil {
		_, err = r.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	return err
}
