# A rigid object. Lengths are metres in the mesh's frame.
string name
float64 mass             # kg
float64 friction         # NaN takes the cell's
float64[] vertices       # x y z of each vertex of the mesh
uint32[] faces           # three vertex numbers for each triangle
float64[] part_vertices  # x y z of the vertices of the convex parts, one part after another
uint32[] part_sizes      # vertices in each part
