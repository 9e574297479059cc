package syncer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/model/virtual"
)

const standInLabel, kubeletPort = virtual.Prefix + "stand-in", 10250

// syncNode keeps a stand-in for each node that runs one of the cluster's pods. Of the real one it knows only the name.
func (s *syncer) syncNode(ctx context.Context, name string) error {
	node, isUsed := cached[corev1.Node](s.nodes, "", name), len(indexed[corev1.Pod](s.hub.caches[podKind], byNode, name)) > 0
	switch {
	case node != nil && !isUsed && node.Labels[standInLabel] != "":
		return ctrlclient.IgnoreNotFound(s.inside.Nodes().Delete(ctx, name, metav1.DeleteOptions{}))
	case node != nil || !isUsed:
		return nil
	}
	_, err := s.inside.Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{standInLabel: "true", corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: name}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: kubeletPort}},
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "StandIn", LastTransitionTime: metav1.Now()},
			},
		},
	}, metav1.CreateOptions{})
	return err
}
