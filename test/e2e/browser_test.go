package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
)

// browser drives headless Chromium through chromedriver's WebDriver protocol.
type browser struct {
	*scene
	session string
}

func (s *scene) startBrowser() *browser {
	address := freeAddress(s)
	_, port, _ := strings.Cut(address, ":")
	driver := exec.CommandContext(context.WithoutCancel(s.Context()), "chromedriver", "--port="+port)
	s.must(driver.Start())
	s.Cleanup(func() { _, _ = driver.Process.Kill(), driver.Wait() })
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1320,760", "--user-data-dir=" + s.TempDir(),
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	b := &browser{s, "http://" + address}
	s.eventually(func() error { _, err := b.send(http.MethodGet, "/status", nil); return err })
	session := b.post("/session",
		map[string]any{"capabilities": map[string]any{"alwaysMatch": map[string]any{"goog:chromeOptions": map[string]any{"args": flags}}}})
	b.session += "/session/" + session.(map[string]any)["sessionId"].(string)
	s.Cleanup(func() { _, _ = b.send(http.MethodDelete, "", nil) })
	return b
}

func (b *browser) send(method, path string, body any) (any, error) {
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(b.Context()), patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, b.session+path, bytes.NewReader(encoded))
	b.must(err)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	var answer struct{ Value any }
	if err := stdjson.NewDecoder(reply.Body).Decode(&answer); err != nil || reply.StatusCode != http.StatusOK {
		return nil, errors.Join(err, fmt.Errorf("%s: %v", path, answer.Value))
	}
	return answer.Value, nil
}

func (b *browser) post(path string, body any) any {
	b.Helper()
	value, err := b.send(http.MethodPost, path, body)
	b.must(err)
	return value
}

func (b *browser) evaluate(expression string) string {
	b.Helper()
	return fmt.Sprint(b.post("/execute/sync", map[string]any{"script": "return " + expression, "args": []any{}}))
}

// act tries again if the page was redrawn between finding the element and using it.
func (b *browser) act(selector, action string, body map[string]any) {
	b.Helper()
	b.eventually(func() error {
		found, err := b.send(http.MethodPost, "/element", map[string]any{"using": "css selector", "value": selector})
		if err == nil {
			_, err = b.send(http.MethodPost, fmt.Sprint("/element/", slices.Collect(maps.Values(found.(map[string]any)))[0], "/", action), body)
		}
		return err
	})
}

func (b *browser) click(selector string) { b.act(selector, "click", map[string]any{}) }

func (b *browser) awaitText(selector, pattern string) {
	b.Helper()
	b.eventually(func() error {
		if text := b.evaluate(fmt.Sprintf("document.querySelector(%q)?.innerText", selector)); !regexp.MustCompile(pattern).MatchString(text) {
			return fmt.Errorf("%s shows %q, want %s", selector, text, pattern)
		}
		return nil
	})
}

func (b *browser) screenshot(file string) {
	picture, err := b.send(http.MethodGet, "/screenshot", nil)
	b.must(err)
	decoded, err := base64.StdEncoding.DecodeString(picture.(string))
	b.must(errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, decoded, 0o644)))
}
