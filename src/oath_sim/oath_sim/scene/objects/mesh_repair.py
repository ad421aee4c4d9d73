"""What a scan needs before it is simulated: its bodies right side out, its specks taken away,
and fewer faces on the same surface.
"""

import numpy as np
import trimesh
from scipy.spatial import KDTree

TOLERANCE = 0.001  # metres between a simplified surface and the file's
WORKING_FACES = 5_000  # CoACD's parts are far coarser still
_MORE_FACES = (1, 2, 4)  # times that, as far as the tolerance asks
_SPECK_AREA = 0.05  # the share of the largest piece's area under which a piece may be a speck
_SPECK_SIZE = 0.25  # the share of that piece's size under which it must be as well
_DETACHED = 0.005  # of its size
_SAMPLES = 20_000
_PAIRS = 20_000  # of a point and a face that are measured at once, which bounds the memory
_MOST_BODIES = 16  # that are turned, the largest first; a scan's further ones are specks


def right_side_out(mesh: trimesh.Trimesh) -> tuple[trimesh.Trimesh, int]:
    """With those of several closed bodies turned whose faces point inward, and their count. A cavity's should."""
    if mesh.body_count == 1 or not (mesh.is_watertight and mesh.is_winding_consistent):
        return mesh, 0
    body = trimesh.graph.connected_component_labels(mesh.edges, node_count=len(mesh.vertices))[mesh.faces[:, 0]]
    volumes = np.bincount(body, np.linalg.det(mesh.triangles - mesh.centroid))
    if not (volumes > 0).any():
        return mesh, 0  # all of it is turned, as a mirrored export is, and is turned back as one
    solid = mesh.triangles[volumes[body] > 0]
    inward = [each for each in np.argsort(volumes)[:_MOST_BODIES] if volumes[each] < 0]
    turned = [each for each in inward if not _encloses(solid, mesh.triangles[body == each].reshape(-1, 3))]
    faces = np.where(np.isin(body, turned)[:, None], mesh.faces[:, ::-1], mesh.faces)
    return (trimesh.Trimesh(mesh.vertices, faces, process=False), len(turned)) if turned else (mesh, 0)


def _encloses(triangles: np.ndarray, points: np.ndarray) -> bool:
    """Whether a closed surface holds the outermost of `points`, by its winding number (Van Oosterom and Strackee)."""
    for point in points[[*points.argmin(axis=0), *points.argmax(axis=0)]]:
        rays = triangles - point
        lengths = np.linalg.norm(rays, axis=2)
        across = np.vecdot(np.roll(rays, 1, axis=1), np.roll(rays, 2, axis=1))
        angles = np.arctan2(np.linalg.det(rays), lengths.prod(axis=1) + (across * lengths).sum(axis=1))
        if angles.sum() < 1.5 * np.pi:  # 2 pi inside, and pi on the surface
            return False
    return True


def without_specks(mesh: trimesh.Trimesh) -> tuple[trimesh.Trimesh, int]:
    """Without the small pieces that touch no larger one, and how many those were. The mesh may be in any unit."""
    if mesh.body_count == 1:
        return mesh, 0
    piece = trimesh.graph.connected_component_labels(mesh.edges, node_count=len(mesh.vertices))
    of_face, count = piece[mesh.faces[:, 0]], piece.max() + 1
    areas, low, high = np.bincount(of_face, mesh.area_faces, count), *np.full((2, count, 3), [[[np.inf]], [[-np.inf]]])
    np.minimum.at(low, piece, mesh.vertices)
    np.maximum.at(high, piece, mesh.vertices)
    sizes, main = (high - low).max(axis=1), areas.argmax()
    speck = (areas < _SPECK_AREA * areas[main]) & (sizes < _SPECK_SIZE * sizes[main])
    if speck.any():
        body, limit = _part(mesh, ~speck[of_face]), _DETACHED * sizes[main]
        points = mesh.vertices[on_speck := speck[piece]]
        distances, nearest = _distances(points, body, limit)
        inside = np.vecdot(points - body.triangles_center[nearest], body.face_normals[nearest]) < 0
        within = ((points >= body.bounds[0]) & (points <= body.bounds[1])).all(axis=1)
        speck[piece[on_speck][(distances <= limit) | (inside & within & body.is_volume)]] = False
    return (_part(mesh, ~speck[of_face]), int(speck.sum())) if speck.any() else (mesh, 0)


def simplified(mesh: trimesh.Trimesh) -> tuple[trimesh.Trimesh, float]:
    """With few faces, and the metres between the two surfaces. Past `TOLERANCE`, that is the nearest of the tries."""
    # The simplifier's thresholds are absolute. In metres every edge passes them at once, and the corners go first.
    corner, scale = mesh.bounds[0], 1000 / mesh.extents.max()
    large = trimesh.Trimesh((mesh.vertices - corner) * scale, mesh.faces, process=False)
    tries = []
    for times in _MORE_FACES:
        if len(mesh.faces) <= times * WORKING_FACES:
            return mesh, 0.0
        coarse = large.simplify_quadric_decimation(face_count=times * WORKING_FACES)
        coarse = trimesh.Trimesh(coarse.vertices / scale + corner, coarse.faces)
        tries.append((coarse, deviation(mesh, coarse)))
        if tries[-1][1] <= TOLERANCE:
            break
    return min(tries, key=lambda each: each[1])


def deviation(first: trimesh.Trimesh, second: trimesh.Trimesh) -> float:
    """The farthest that a corner or a sampled point of either lies from the other's surface, or slightly more."""
    return max(
        float(_distances(np.vstack([one.vertices, _samples(one)[0]]), other, TOLERANCE / 2)[0].max())
        for one, other in ((first, second), (second, first))
    )


def _distances(points: np.ndarray, mesh: trimesh.Trimesh, enough: float) -> tuple[np.ndarray, np.ndarray]:
    """To the surface, and the nearest faces. The search widens only for points that seem further off than `enough`."""
    spots, faces = _samples(mesh)
    tree = KDTree(np.vstack([spots, mesh.triangles_center]))
    faces = np.concatenate([faces, np.arange(len(mesh.faces))])
    distances, nearest = np.full(len(points), np.inf), np.zeros(len(points), dtype=int)
    for count, most in ((1, len(points)), (8, 50_000), (128, 2_000)):
        if not len(far := np.flatnonzero(distances > enough)):
            break
        far = far[np.argsort(-distances[far])[:most]]
        near = faces[tree.query(points[far], count)[1].reshape(len(far), count)]
        pieces = np.array_split(np.arange(len(far)), 1 + near.size // _PAIRS)
        apart = np.concatenate([_to_faces(points[far[rows]], mesh, near[rows]) for rows in pieces])
        distances[far], nearest[far] = apart.min(axis=1), near[np.arange(len(far)), apart.argmin(axis=1)]
    return distances, nearest


def _to_faces(points: np.ndarray, mesh: trimesh.Trimesh, faces: np.ndarray) -> np.ndarray:
    """(P, F) from each point to each of its `faces` (P, F)."""
    around = np.repeat(points, faces.shape[1], axis=0)
    with np.errstate(all="ignore"):  # for faces without area. The function's tolerances suit millimetres.
        closest = trimesh.triangles.closest_point(mesh.triangles[faces.ravel()] * 1e3, around * 1e3) / 1e3
    return np.nan_to_num(np.linalg.norm(closest - around, axis=1), nan=np.inf).reshape(faces.shape)


def _samples(mesh: trimesh.Trimesh) -> tuple[np.ndarray, np.ndarray]:
    points, faces = trimesh.sample.sample_surface(mesh, _SAMPLES, seed=0)[:2]
    return np.asarray(points), faces


def _part(mesh: trimesh.Trimesh, faces: np.ndarray) -> trimesh.Trimesh:
    part = trimesh.Trimesh(mesh.vertices, mesh.faces[faces], process=False)
    part.remove_unreferenced_vertices()
    return part
