package reach

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/tenure/tenure/internal/cli/own"
	"github.com/tenure/tenure/internal/cluster/client"
)

var requestInfos = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

type list struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ListMeta   `json:"metadata"`
	Items           []json.RawMessage `json:"items"`
}

// Within answers a list of a whole cluster that the caller may not make with what is in some namespaces.
// That is the whole truth for an owner which cannot reach beyond them.
func Within(connection *client.Connection, namespaces []string) (*client.Connection, error) {
	return listing(through(connection, func(asked *http.Request, next http.RoundTripper) (*http.Response, error) {
		reply, err := next.RoundTrip(asked)
		info, _ := requestInfos.NewRequestInfo(asked) // What cannot be read is no list.
		if err != nil || reply.StatusCode != http.StatusForbidden || info.Namespace != "" || info.Verb != "list" && info.Verb != "watch" {
			return reply, err
		}
		merged := emptyList(asked)
		if info.Verb == "list" {
			if merged, err = gather(asked, next, info, namespaces); err != nil {
				return reply, nil //nolint:nilerr // The first refusal says it best.
			}
		}
		return answer(asked, info, merged), reply.Body.Close()
	}))
}

func gather(asked *http.Request, next http.RoundTripper, info *request.RequestInfo, namespaces []string) (list, error) {
	merged := emptyList(asked)
	for _, namespace := range namespaces {
		part, query := asked.Clone(asked.Context()), asked.URL.Query()
		query.Del("limit")
		part.URL.Path, part.URL.RawQuery = path.Join(path.Dir(asked.URL.Path), "namespaces", namespace, info.Resource), query.Encode()
		if part.Header.Set("Accept", runtime.ContentTypeJSON); merged.Kind != "" {
			part.Header.Set("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
		}
		isNamespace := info.Resource == "namespaces"
		if isNamespace {
			part.URL.Path, part.URL.RawQuery = path.Dir(part.URL.Path), ""
			part.Header.Set("Accept", strings.Replace(part.Header.Get("Accept"), "List", "", 1))
		}
		reply, err := next.RoundTrip(part)
		if err != nil {
			return merged, err
		}
		body, err := io.ReadAll(reply.Body)
		var page list
		switch err = errors.Join(err, reply.Body.Close(), json.Unmarshal(body, &page)); {
		case isNamespace && reply.StatusCode == http.StatusNotFound:
		case err != nil || reply.StatusCode != http.StatusOK:
			return merged, errors.Join(err, errors.New(reply.Status))
		case isNamespace:
			merged.Items = append(merged.Items, body)
		default:
			merged.Items = append(merged.Items, page.Items...)
		}
	}
	return merged, nil
}

// WithoutSecrets answers as a cluster that has none, and never asks for one.
func WithoutSecrets(connection *client.Connection) (*client.Connection, error) {
	return listing(through(connection, func(asked *http.Request, next http.RoundTripper) (*http.Response, error) {
		info, _ := requestInfos.NewRequestInfo(asked) // What cannot be read is about no Secret.
		switch {
		case info.Resource != "secrets" || info.APIGroup != "":
			return next.RoundTrip(asked)
		case info.Verb == "list" || info.Verb == "watch":
			none := emptyList(asked)
			none.TypeMeta = cmp.Or(none.TypeMeta, metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"})
			return answer(asked, info, none), nil
		}
		status := apierrors.NewNotFound(corev1.Resource("secrets"), info.Name).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		reply := answer(asked, info, status)
		reply.StatusCode = http.StatusNotFound
		return reply, nil
	}))
}

// listing keeps caches from asking a watch for the objects that there are, which these watches do not give.
func listing(connection *client.Connection, err error) (*client.Connection, error) {
	if err == nil {
		connection.ListsOnly.Store(true)
	}
	return connection, err
}

func emptyList(asked *http.Request) list {
	empty := list{Metadata: metav1.ListMeta{ResourceVersion: "1"}, Items: []json.RawMessage{}}
	if strings.Contains(asked.Header.Get("Accept"), "PartialObjectMetadata") {
		empty.TypeMeta = metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadataList"}
	}
	return empty
}

// answer leaves a watch silent for as long as it is wanted.
func answer(asked *http.Request, info *request.RequestInfo, content any) *http.Response {
	encoded, _ := json.Marshal(content) // It is plain data.
	reply := &http.Response{
		StatusCode: http.StatusOK, Request: asked, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: io.NopCloser(bytes.NewReader(encoded)),
	}
	if info.Verb == "watch" {
		silence, end := io.Pipe()
		context.AfterFunc(asked.Context(), func() { _ = end.Close() })
		reply.Body = silence
	}
	return reply
}

// AsTenant confines a connection to the caller's own namespaces and some more, if they may not list all. It then returns those.
func AsTenant(ctx context.Context, asking, connection *client.Connection, more ...string) (*client.Connection, []string, error) {
	_, err := connection.Typed.CoreV1().Namespaces().List(ctx, metav1.ListOptions{Limit: 1})
	if !apierrors.IsForbidden(err) {
		return connection, nil, nil
	}
	owned, err := own.Namespaces(ctx, asking)
	if err != nil {
		return nil, nil, err
	}
	names := sets.New(more...)
	for _, namespace := range owned {
		names.Insert(namespace.Name)
	}
	connection, err = Within(connection, sets.List(names))
	return connection, sets.List(names), err
}
