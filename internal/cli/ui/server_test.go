package ui

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	overview "github.com/tenure/tenure/internal/cli/status"
)

func TestOnlyThePrintedAddressGivesData(t *testing.T) {
	handler := Handler("secret", 8000, Sources{
		Overview: func(context.Context) (*overview.Overview, error) { return &overview.Overview{}, nil },
		Events:   http.NotFoundHandler(), Objects: http.NotFoundHandler(),
	})
	for request, want := range map[string]int{
		"GET http://127.0.0.1:8000/secret/":            200,
		"GET http://localhost:8000/secret/overview":    200,
		"GET http://127.0.0.1:8000/secret":             302,
		"GET http://127.0.0.1:8000/":                   200,
		"GET http://127.0.0.1:8000/main.js":            200,
		"GET http://127.0.0.1:8000/events":             403,
		"GET http://127.0.0.1:8000/objects":            403,
		"GET http://127.0.0.1:8000/secre/overview":     403,
		"GET http://127.0.0.1:8000/overview":           403,
		"GET http://example.test:8000/secret/overview": 421,
		"GET http://127.0.0.1:8001/secret/":            421,
		"POST http://127.0.0.1:8000/secret/overview":   405,
	} {
		method, address, _ := strings.Cut(request, " ")
		reply := httptest.NewRecorder()
		if handler.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), method, address, nil)); reply.Code != want {
			t.Errorf("%s: %d, want %d", request, reply.Code, want)
		}
	}
}
