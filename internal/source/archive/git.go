package archive

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tenure/tenure/api/v1alpha1"
)

var (
	gitSource = regexp.MustCompile(`^((?:[a-z+]+://|[\w.-]+@[\w.-]+:)/?[^?]+?)(?://([^?]*))?(?:\?ref=([^-:&][^:&]*))?$`)
	otherHash = regexp.MustCompile(`sha256|mismatched algorithms|object format`)
	// A token can stand as the user of an HTTP address. An SSH user is no secret.
	credentials = regexp.MustCompile(`(https?://)[^/\s]*@`)
)

func isGit(source string) bool {
	return strings.Contains(source, "://") || gitSource.MatchString(source)
}

// parseGit reads URL//PATH?ref=REF, as kustomize writes it.
func parseGit(source string) (address string, origin v1alpha1.Origin, err error) {
	parts := gitSource.FindStringSubmatch(source)
	if parts == nil || parts[3] == "" {
		return "", origin, errors.New("write a git source as URL//PATH?ref=REF, where REF is a branch, tag or full commit")
	}
	origin = v1alpha1.Origin{Git: credentials.ReplaceAllString(parts[1], "$1"), Path: path.Clean("./" + parts[2]), Ref: parts[3]}
	if !fs.ValidPath(origin.Path) {
		err = fmt.Errorf("the path %s leads out of the repository", origin.Path)
	}
	return parts[1], origin, err
}

// fetch runs the user's git, so that their credential helpers, proxies and SSH settings apply.
func fetch(ctx context.Context, source string) (fs.FS, v1alpha1.Origin, error) {
	address, origin, err := parseGit(source)
	if err != nil {
		return nil, origin, err
	}
	private, err := os.MkdirTemp("", "tenure-import-")
	if err != nil {
		return nil, origin, err
	}
	defer os.RemoveAll(private)
	dir := filepath.Join(private, "git")
	git := func(args ...string) (output []byte) {
		if err == nil {
			output, err = exec.CommandContext(ctx, "git", append([]string{"--git-dir", dir, "--literal-pathspecs"}, args...)...).Output()
		}
		return output
	}
	// A repository can be fetched only into one that uses the same hash.
	for _, hash := range []string{"sha1", "sha256"} {
		err = os.RemoveAll(dir)
		git("init", "--quiet", "--bare", "--object-format="+hash)
		git("fetch", "--quiet", "--depth=1", "--", address, origin.Ref)
		if failure, exited := errors.AsType[*exec.ExitError](err); !exited || !otherHash.Match(failure.Stderr) && len(origin.Ref) != 2*sha256.Size {
			break
		}
	}
	origin.Commit = strings.TrimSpace(string(git("rev-parse", "FETCH_HEAD^{commit}")))
	if err == nil {
		// A repository's own attributes could leave files out of the archive, or rewrite them.
		err = errors.Join(os.MkdirAll(filepath.Join(dir, "info"), 0o700),
			os.WriteFile(filepath.Join(dir, "info", "attributes"), []byte("* -export-ignore -export-subst -filter\n"), 0o600))
	}
	zipped := git("archive", "--format=zip", origin.Commit, "--", origin.Path)
	if failure, exited := errors.AsType[*exec.ExitError](err); exited {
		err = errors.New(cmp.Or(strings.Join(strings.Fields(credentials.ReplaceAllString(string(failure.Stderr), "$1")), " "), "git: "+failure.Error()))
	}
	if err != nil {
		return nil, origin, fmt.Errorf("cannot read %s at %s of %s: %w", origin.Path, origin.Ref, origin.Git, err)
	}
	files, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	return files, origin, err
}
