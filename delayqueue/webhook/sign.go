package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

const (
	minKeyBytes = 24
	makeSecret  = `make one with: echo "whsec_$(openssl rand -base64 32)"`
)

// ReadSecrets reads a file that has a secret on each line, for [Options]. It skips
// blank lines and those that start with "#".
func ReadSecrets(r io.Reader) ([]string, error) {
	lines, err := textfile.Settings(r)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", delayqueue.ErrInvalid, err)
	}
	secrets := make([]string, len(lines))
	for i, line := range lines {
		secrets[i] = line.Text
	}
	return secrets, nil
}

type keys [][]byte

func parseSecrets(secrets []string) (keys, error) {
	if len(secrets) == 0 {
		return nil, errors.New("there is no secret to sign with; " + makeSecret)
	}
	parsed := make(keys, len(secrets))
	for i, secret := range secrets {
		key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "="))
		if err != nil || len(key) < minKeyBytes {
			return nil, fmt.Errorf("secret %d is not whsec_ and the base64 of %d or more bytes; %s", i+1, minKeyBytes, makeSecret)
		}
		parsed[i] = key
	}
	return parsed, nil
}

func (ks keys) sign(header http.Header, id string, now time.Time, body []byte) {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	signatures := make([]string, len(ks))
	for i, key := range ks {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(id + "." + timestamp + "."))
		mac.Write(body)
		signatures[i] = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", timestamp)
	header.Set("Webhook-Signature", strings.Join(signatures, " "))
}

// messageID is the same for each attempt, and differs for a later task with that ID.
// It is a digest because a task's ID may hold what a header or a signature cannot.
func messageID(task *delayqueue.Task) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%d\x00%s\x00%s", task.Queue, task.ID, task.ScheduledFor.UnixNano(), task.Kind, task.Payload))
	return fmt.Sprintf("msg_%x", digest[:16])
}
