"""The user's pictures: the logo, and those that the author's text names."""

import base64
import io
from dataclasses import dataclass
from xml.etree import ElementTree

_MEDIA_TYPES = {"png": "image/png", "jpg": "image/jpeg", "svg": "image/svg+xml"}
_EXIF_ORIENTATION = 0x0112


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@dataclass(frozen=True)
class Picture:
    """The format ("png", "jpg" or "svg") and the bytes of a picture."""

    kind: str
    content: bytes

    @classmethod
    def of(cls, content: bytes) -> "Picture | None":
        """Return the picture in a file's bytes, or None if they are not a whole PNG, JPEG or SVG image."""
        from PIL import Image

        try:
            if not content.startswith((b"\x89PNG", b"\xff\xd8")):
                return cls("svg", content) if ElementTree.fromstring(content).tag.endswith("svg") else None
            with Image.open(io.BytesIO(content)) as image:
                image.draft(None, (1, 1))  # a JPEG is then decoded at an eighth of its size
                image.verify() if image.format == "PNG" else image.load()
                return cls("png" if image.format == "PNG" else "jpg", content)
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
            return None

    def url(self, medium: str = "html") -> str:
        """Return a `data:` URL of the picture, in a form that the medium shows as a browser does."""
        return data_url(
            _MEDIA_TYPES[self.kind], self._upright() if self.kind == "jpg" and medium != "html" else self.content
        )

    def _upright(self) -> bytes:
        """Return a JPEG in RGB and upright, since PDF/A forbids CMYK here, and Word ignores a camera's orientation."""
        from PIL import Image, ImageOps

        with Image.open(io.BytesIO(self.content)) as image:
            if image.mode != "CMYK" and image.getexif().get(_EXIF_ORIENTATION, 1) == 1:
                return self.content
            ImageOps.exif_transpose(image).convert("RGB").save(file := io.BytesIO(), "jpeg", quality=92)
        return file.getvalue()
