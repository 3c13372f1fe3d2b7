#include <cstddef>
#include <cstdio>

namespace shapes {
enum class Kind : unsigned char { Round = 1, Square = 200 };
enum Corner { Top = 3 };
struct Named { long id; int tag; };
class Shape {
 public:
  virtual int area() { return 0; }
  static const int SIDES = 4;
  static int made;
  Kind kind;
  struct Box { short width, height; } box;
};
struct Tile : Shape, Named { int tag; int Named::*chosen; int (Shape::*measure)(); };
template <typename T> struct Pair { struct Half { T value; }; Half left, right; };
}

shapes::Tile tile;
shapes::Pair<char> chars;
shapes::Pair<bool> bools;
shapes::Corner corner;

#define SHOW(type, member) printf(#type " " #member " %zu %zu\n", offsetof(type, member), sizeof(((type *)0)->member))

int main() {
  SHOW(shapes::Tile, kind);
  SHOW(shapes::Tile, box);
  SHOW(shapes::Tile, id);
  SHOW(shapes::Tile, tag);
  SHOW(shapes::Tile, chosen);
  SHOW(shapes::Tile, measure);
  SHOW(shapes::Shape::Box, height);
  SHOW(shapes::Pair<char>, right);
  SHOW(shapes::Pair<char>::Half, value);
  SHOW(shapes::Pair<bool>::Half, value);
}
