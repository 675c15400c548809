//go:build unix

package cluster

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// Links are the ways from clients to servers, each through a proxy. A slice of
// them, or several joined, is Links too.
type Links []link

type link struct {
	proxy   *toxiproxy.Proxy
	weather *weather
}

// NewLinks opens a link to each address.
func NewLinks(addresses []string) (Links, error) {
	entrances, err := reserve(len(addresses))
	if err != nil {
		return nil, err
	}
	owner := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	var links Links
	for i, address := range addresses {
		l := link{toxiproxy.NewProxy(owner, address, entrances[i], address), newWeather()}
		if err := l.start(); err != nil {
			links.Close()
			return nil, err
		}
		links = append(links, l)
	}
	return links, nil
}

func (l link) start() error {
	for _, stream := range []string{"upstream", "downstream"} {
		added, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type": %q, "stream": %q}`, weatherType, stream)))
		if err != nil {
			return err
		}
		*added.Toxic.(*weatherToxic) = weatherToxic{weather: l.weather, replies: stream == "downstream"}
	}
	return l.proxy.Start()
}

// Addresses returns what a client dials.
func (l Links) Addresses() []string {
	addresses := make([]string, len(l))
	for i, link := range l {
		addresses[i] = link.proxy.Listen
	}
	return addresses
}

// Close ends every connection and refuses new ones, until Heal.
func (l Links) Close() {
	for _, link := range l {
		link.proxy.Stop()
	}
}

// Delay holds data back in both directions. Heal delivers what is still held.
func (l Links) Delay(d time.Duration) { l.set(conditions{delay: d}) }

// DropReplies lets requests through and discards the answers. Heal ends the
// connections that it affected.
func (l Links) DropReplies() { l.set(conditions{dropReplies: true}) }

// Heal undoes Close, Delay and DropReplies.
func (l Links) Heal(ctx context.Context) error {
	l.set(conditions{})
	for _, link := range l {
		if link.proxy.Enabled {
			continue
		}
		if err := Retry(ctx, link.proxy.Start); err != nil {
			return err
		}
	}
	return nil
}

func (l Links) set(c conditions) {
	for _, link := range l {
		link.weather.set(c)
	}
}
