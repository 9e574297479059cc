package kubeconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
)

var lineNumber = regexp.MustCompile(`yaml: (line \d+):`)

// Parse reads a kubeconfig and keeps one context: the named one, else the current one, else the only one.
func Parse(content []byte, context string) (*clientapi.Config, error) {
	config, err := clientcmd.Load(content)
	if err != nil {
		if line := lineNumber.FindStringSubmatch(err.Error()); line != nil {
			return nil, fmt.Errorf("it is not valid YAML at %s", line[1])
		}
		return nil, errors.New("it is not a kubeconfig (is it base64-encoded twice, or is a *-data field not base64?)")
	}
	names := slices.Sorted(maps.Keys(config.Contexts))
	switch {
	case context != "":
		config.CurrentContext = context
	case config.CurrentContext == "" && len(names) == 1:
		config.CurrentContext = names[0]
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("it has no context")
	case config.CurrentContext == "":
		return nil, fmt.Errorf("it has %d contexts and no current-context", len(names))
	}
	if err := clientapi.MinifyConfig(config); err != nil {
		return nil, err
	}
	cluster, _ := parts(config)
	// Later errors quote these addresses.
	if server, err := url.Parse(cluster.Server); err != nil || server.User != nil || server.Host == "" || server.RawQuery != "" {
		return nil, errors.New("its server is not a plain address such as https://host:6443")
	}
	if proxy, err := url.Parse(cluster.ProxyURL); cluster.ProxyURL != "" &&
		(err != nil || !slices.Contains([]string{"http", "https", "socks5"}, proxy.Scheme)) {
		return nil, errors.New("its proxy-url is not an http, https or socks5 address")
	}
	return config, nil
}

func parts(config *clientapi.Config) (*clientapi.Cluster, *clientapi.AuthInfo) {
	context := config.Contexts[config.CurrentContext]
	return cmp.Or(config.Clusters[context.Cluster], &clientapi.Cluster{}), cmp.Or(config.AuthInfos[context.AuthInfo], &clientapi.AuthInfo{})
}

// Client returns the settings for connecting with a parsed kubeconfig.
func Client(config *clientapi.Config) (*rest.Config, error) {
	return clientcmd.NewNonInteractiveClientConfig(*config, config.CurrentContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
}

// Vet returns the settings for a kubeconfig that holds all that it needs, or runs only an allowed plugin.
func Vet(content []byte, allowedPlugins []string) (*rest.Config, error) {
	config, err := Parse(content, "")
	if err != nil {
		return nil, err
	}
	cluster, user := parts(config)
	for _, file := range []struct{ field, path, instead string }{
		{"certificate-authority", cluster.CertificateAuthority, "certificate-authority-data"},
		{"client-certificate", user.ClientCertificate, "client-certificate-data"},
		{"client-key", user.ClientKey, "client-key-data"},
		{"tokenFile", user.TokenFile, "token"},
	} {
		if file.path != "" {
			return nil, fmt.Errorf("it names a file in %s, which would be read on the hub; use %s", file.field, file.instead)
		}
	}
	// A token pasted into a block scalar ends in a line break.
	user.Token = strings.TrimSpace(user.Token)
	if user.AuthProvider != nil {
		return nil, errors.New("it names an auth-provider; use a token, a client certificate or an allowed exec plugin")
	}
	if user.Exec != nil {
		if err := vetPlugin(user.Exec, allowedPlugins); err != nil {
			return nil, err
		}
		user.Exec.InteractiveMode = clientapi.NeverExecInteractiveMode
	}
	return Client(config)
}

// cloudSettings are the variables that a plugin may be given. Others, such as LD_PRELOAD or PATH,
// could make an allowed plugin run any program.
var cloudSettings = []string{"AWS_", "AZURE_", "AAD_", "GOOGLE_", "CLOUDSDK_CORE_"}

func vetPlugin(plugin *clientapi.ExecConfig, allowed []string) error {
	if !slices.Contains(allowed, plugin.Command) {
		program, _, _ := strings.Cut(plugin.Command, " ")
		return fmt.Errorf("it runs the exec plugin %q, which tenure run --allow-exec does not list", program)
	}
	for _, variable := range plugin.Env {
		if !slices.ContainsFunc(cloudSettings, func(prefix string) bool { return strings.HasPrefix(variable.Name, prefix) }) {
			name, _, _ := strings.Cut(variable.Name, "=")
			return fmt.Errorf("it sets %s for its exec plugin; only names that start with %s are allowed", name, strings.Join(cloudSettings, ", "))
		}
	}
	return nil
}

// WithToken returns a self-contained kubeconfig for the same server, with a token instead of the user's credentials.
func WithToken(config *clientapi.Config, token string) ([]byte, error) {
	const name = "member"
	cluster, _ := parts(config)
	stored := clientapi.Config{
		Clusters: map[string]*clientapi.Cluster{name: cluster.DeepCopy()}, AuthInfos: map[string]*clientapi.AuthInfo{name: {Token: token}},
		Contexts: map[string]*clientapi.Context{name: {Cluster: name, AuthInfo: name}}, CurrentContext: name,
	}
	stored.Clusters[name].Extensions = nil
	if err := clientapi.FlattenConfig(&stored); err != nil {
		return nil, err
	}
	return clientcmd.Write(stored)
}

// Load is Parse for a file of the caller's own, whose relative paths start at its folder.
func Load(file, context string) (*clientapi.Config, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	config, err := Parse(content, context)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	cluster, user := parts(config)
	cluster.LocationOfOrigin, user.LocationOfOrigin = file, file
	return config, clientcmd.ResolveLocalPaths(config)
}
