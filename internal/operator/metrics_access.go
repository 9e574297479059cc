package operator

import (
	"net/http"

	authorization "k8s.io/api/authorization/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/tenure/tenure/internal/cluster/client"
)

// authorized asks the hub about the caller's token, by sending it the question as that caller.
// controller-runtime's own filter would link gRPC and OpenTelemetry into the binary.
func authorized(hub *client.Connection, next http.Handler) http.Handler {
	anonymous, connectErr := client.Connect(rest.AnonymousClientConfig(hub.Config))
	// Strangers must not be able to flood the hub through this.
	limit := flowcontrol.NewTokenBucketRateLimiter(10, 50)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token, code := r.Header.Get("Authorization"), http.StatusUnauthorized
		review := &authorization.SelfSubjectAccessReview{Spec: authorization.SelfSubjectAccessReviewSpec{
			NonResourceAttributes: &authorization.NonResourceAttributes{Path: r.URL.Path, Verb: "get"},
		}}
		switch {
		case token == "" || connectErr != nil:
		case !limit.TryAccept():
			code = http.StatusTooManyRequests
		case anonymous.Typed.AuthorizationV1().RESTClient().Post().Resource("selfsubjectaccessreviews").Timeout(client.AnswerTimeout).
			SetHeader("Authorization", token).Body(review).Do(r.Context()).Into(review) != nil:
		case !review.Status.Allowed:
			code = http.StatusForbidden
		default:
			next.ServeHTTP(w, r)
			return
		}
		http.Error(w, http.StatusText(code), code)
	})
}
