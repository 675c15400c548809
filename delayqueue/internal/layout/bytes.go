package layout

import "encoding/base64"

// Bytes is any bytes, which JSON holds in base64. It is a string, so it can be shared
// without a copy.
type Bytes string

// MarshalText returns the base64.
func (b Bytes) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(b)), nil
}

// UnmarshalText is the inverse of MarshalText.
func (b *Bytes) UnmarshalText(text []byte) error {
	decoded, err := base64.StdEncoding.AppendDecode(nil, text)
	*b = Bytes(decoded)
	return err
}

// Copy returns the bytes as a slice, which is nil if there are none.
func (b Bytes) Copy() []byte { return append([]byte(nil), b...) }

// StoredSize returns the length of the base64.
func (b Bytes) StoredSize() int { return base64.StdEncoding.EncodedLen(len(b)) }
