package member

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/pager"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
)

const (
	// Nodes are large, so a member is asked less often for each nodesPerRound that it has.
	censusEvery, nodesPerRound = 30 * time.Second, 100
	censusTimeout              = 2 * time.Minute
)

// takeCensuses sends what a member's nodes add up to, or nil if they cannot be listed, until ctx ends.
func takeCensuses(ctx context.Context, connection *client.Connection, results chan<- *v1alpha1.ClusterProperties) {
	for {
		properties, listed := census(ctx, connection)
		select {
		case results <- properties:
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(wait.Jitter(censusEvery*time.Duration(1+listed/nodesPerRound), 0.1)):
		case <-ctx.Done():
			return
		}
	}
}

func census(ctx context.Context, connection *client.Connection) (properties *v1alpha1.ClusterProperties, listed int) {
	ctx, cancel := context.WithTimeout(ctx, censusTimeout)
	defer cancel()
	nodes := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return connection.Typed.CoreV1().Nodes().List(ctx, options)
	})
	nodes.PageSize, nodes.PageBufferSize, properties = nodesPerRound, 0, &v1alpha1.ClusterProperties{}
	if nodes.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		node := item.(*corev1.Node)
		if listed++; takesPods(node) {
			properties.Nodes++
			properties.CPU.Add(*node.Status.Allocatable.Cpu())
			properties.Memory.Add(*node.Status.Allocatable.Memory())
		}
		return nil
	}) != nil {
		return nil, listed
	}
	return properties, listed
}

func takesPods(node *corev1.Node) bool {
	return !node.Spec.Unschedulable && slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}
