package ui

import (
	"cmp"
	"context"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"io/fs"
	"net"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	overview "github.com/tenure/tenure/internal/cli/status"
)

//go:embed page
var assets embed.FS

// Sources are what the page reads.
type Sources struct {
	Overview        func(context.Context) (*overview.Overview, error)
	Events, Objects http.Handler
}

// Handler gives data only under /TOKEN/. The page's own files need no token, so that an address can be shared without one.
// It answers only requests that name its loopback port, which keeps out a web site that has pointed its own name at loopback.
func Handler(token string, port int, sources Sources) http.Handler {
	page, _ := fs.Sub(assets, "page") // The folder is embedded.
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(page))
	routes.Handle("GET /events", sources.Events)
	routes.Handle("GET /objects", sources.Objects)
	routes.HandleFunc("GET /overview", func(w http.ResponseWriter, r *http.Request) {
		all, err := sources.Overview(r.Context())
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(all) // The browser may have left.
	})
	hosts := []string{net.JoinHostPort("127.0.0.1", strconv.Itoa(port)), net.JoinHostPort("localhost", strconv.Itoa(port))}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy",
			"default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		given, _, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case !slices.Contains(hosts, r.Host):
			http.Error(w, "This page is served only as "+hosts[0]+".", http.StatusMisdirectedRequest)
		case !hasSlash && r.Method == http.MethodGet && slices.Contains([]string{".", ".js", ".css"}, cmp.Or(path.Ext(given), "."+given)):
			routes.ServeHTTP(w, r)
		case subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1:
			http.Error(w, "Open the address that tenure ui printed.", http.StatusForbidden)
		case !hasSlash:
			http.Redirect(w, r, "/"+token+"/", http.StatusFound)
		default:
			http.StripPrefix("/"+token, routes).ServeHTTP(w, r)
		}
	})
}
