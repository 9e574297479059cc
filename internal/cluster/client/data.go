package client

import (
	"context"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/model"
)

// Data reads what a Secret or ConfigMap holds, or is assumed to.
func (c *Connection) Data(ctx context.Context, kind, namespace, name string) (map[string][]byte, error) {
	object, isAssumed := c.Assumed[model.Key{GroupKind: schema.GroupKind{Kind: kind}, Namespace: namespace, Name: name}]
	if resource := corev1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s"); isAssumed && object == nil {
		return nil, apierrors.NewNotFound(resource.GroupResource(), name)
	} else if object == nil {
		var err error
		if object, err = c.Dynamic.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{}); err != nil {
			return nil, err
		}
	}
	return DataOf(object)
}

// DataOf returns the keys of a Secret or ConfigMap, however they are written.
func DataOf(object *unstructured.Unstructured) (map[string][]byte, error) {
	secret, configMap := &corev1.Secret{}, &corev1.ConfigMap{}
	var typed any = configMap
	if object.GetKind() == "Secret" {
		typed = secret
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed) != nil {
		return nil, fmt.Errorf("the data of the %s %s is not text, or not base64", object.GetKind(), object.GetName())
	}
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	maps.Copy(data, configMap.BinaryData)
	for _, texts := range []map[string]string{secret.StringData, configMap.Data} {
		for key, text := range texts {
			data[key] = []byte(text)
		}
	}
	return data, nil
}
