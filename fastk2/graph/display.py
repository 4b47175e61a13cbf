"""What graphs know of pictures, which fastk2.report draws."""

PICTURES = {".svg": "svg", ".png": "png", ".pdf": "pdf"}


class Drawable:
    """Whatever `draw` takes. A notebook shows its picture, or its text where there can be none."""

    def _repr_svg_(self) -> str | None:
        from fastk2.report.pictures import preview

        return preview(self)
