"""Whether an image or a texture is what a shader declares. A problem finishes the sentence `it declares "x" ...`."""

from rendergraph.core.declarations import ImageDeclaration
from rendergraph.core.formats import Format, plain_format
from rendergraph.core.spaces import Space
from rendergraph.core.views import View
from rendergraph.graph.shared import SharedImage, showing_of
from rendergraph.graph.texture import Texture, content_of
from rendergraph.spirv import ShaderResource


def image_problem(resource: ShaderResource, view: View, image: ImageDeclaration) -> str | None:
    layered = image.layers > 1 and view.layer is None
    fits = {
        "2d": not layered,
        "array": True,
        "cube": layered and image.cube and image.layers == 6,
        "cube_array": layered and image.cube,
        "3d": True,
    }
    scalar = "uint" if view.stencil else image.format.scalar
    if image.slices and resource.dimension != "3d":
        return (
            f'as {resource.dimension}, but "{view.name}" is a volume. Declare it as 3D, or copy a slice to a 2D image.'
        )
    if resource.dimension == "3d" and not image.slices:
        return f"as 3d, but {view} is no volume. Declare the image with slices=."
    if not fits[resource.dimension]:
        has = f"{image.layers} layers{' as a cube' if image.cube else ''}" if layered else "one layer"
        return f"as {resource.dimension}, but {view} has {has}. Change the declaration, or pick View(layer=)."
    if resource.scalar != scalar:
        return f'with {resource.scalar} texels, but {view} is "{image.format.name}", which holds {scalar}. Change one.'
    if resource.multisampled and image.samples == 1:
        return f"as multisampled, but {view} has one sample. Declare the image with samples=4, or a plain texture."
    if resource.compares and not image.format.depth:
        return f'for depth comparisons, but {view} is "{image.format.name}". Bind a depth image.'
    if resource.kind == "image" and (not image.format.storage or image.samples > 1):
        kind = "multisampled" if image.samples > 1 else f'"{image.format.name}"'
        return f'as a storage image, which {view} cannot be: it is {kind}. Use one such as "rgba8" or "r32f".'
    return None


def shared_problem(resource: ShaderResource, image: SharedImage, space: Space) -> str | None:
    showing = showing_of(image)
    if resource.kind == "image" or resource.shape == "pixel":
        return f"as a storage image or subpass input, which {image} cannot be. Sample it."
    if showing.space != space:
        return f'for {image}, whose graph has space="{showing.space}", so it is upside down. Use one space.'
    return image_problem(resource, View(showing.declaration.name), showing.declaration)


def texture_problem(resource: ShaderResource, texture: Texture) -> str | None:
    if resource.kind == "image" or resource.multisampled or resource.compares:
        kind = "storage" if resource.kind == "image" else "multisampled" if resource.multisampled else "depth"
        return f"as a {kind} image, which a Texture cannot be. Declare it with graph.image()."
    if resource.shape == "pixel":
        return "as a subpass input, which a Texture cannot be. Declare it with graph.image()."
    if resource.shape == "row" and (height := content_of(texture).data.size[1]) > 1:
        kind = "1d" if resource.dimension == "2d" else "1d_array"
        return f'as 1D, but the Texture is {height} texels high. Give it kind="{kind}", or one row.'
    if resource.dimension != content_of(texture).kind:
        return f'as {resource.dimension}, but the Texture has kind="{content_of(texture).kind}". Change one.'
    if texture_format(texture, resource.scalar) is None:
        holds = content_of(texture).data.format.dtype
        return f"with {resource.scalar} texels, but the Texture holds {holds}. Convert it with astype."
    return None


def texture_format(texture: Texture, scalar: str) -> Format | None:
    """The format in which a shader that reads `scalar` texels sees a texture. uint8 and uint16 go both ways."""
    format = content_of(texture).data.format
    if format.scalar == scalar:
        return format
    is_either = format.dtype in ("uint8", "uint16") and not format.compressed
    return plain_format(format.dtype, format.channels, scalar, format.srgb) if is_either else None
