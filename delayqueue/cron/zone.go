package cron

import (
	"fmt"
	"regexp"
	"sync"
	"time"
	_ "time/tzdata" // for machines without zone files
)

// zoneName is the shape of an IANA name. It keeps out the other files of a
// machine's zone directory, such as localtime, and the endless spellings of one
// path, which would fill the cache.
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]{0,30}(/[A-Z][\w+-]{0,30}){0,2}$`)

// zones holds the *time.Location of each name that has loaded.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	cached, _ := zones.Load(name)
	if zone, ok := cached.(*time.Location); ok {
		return zone, nil
	}
	if name != "Local" && zoneName.MatchString(name) {
		if zone, err := time.LoadLocation(name); err == nil {
			zones.Store(name, zone)
			return zone, nil
		}
	}
	return nil, fmt.Errorf("unknown time zone %.100q; use an IANA name, such as UTC or Europe/Berlin", name)
}
