// Where tiles of IB_TILE_M by IB_TILE_N results lie. With IB_STORES_PIECES, a launch leaves the totals of each piece of
// k in scratch memory: piece by piece, tile by tile, and each tile by rows.

// Tiles are taken down bands of this many rows, so that those in work at one time share rows as well as columns.
#define IB_BAND (IB_TILE_M < 2048 ? 2048 / IB_TILE_M : 1)

typedef struct {
  i64 item;
  i64 top;
  i64 left;
  i32 rows;
  i32 columns;
  // Where its first result goes, and how far apart its rows are.
  i64 at;
  i64 pitch;
} IbTile;

// `number` counts the launch's tiles.
IB_FN IbTile ib_locate_tile(IbProductArgs product, i64 number) {
  const i64 in_batch = product.first_tile + number;
  IbTile tile;
  tile.item = product.args.items > 1 ? ib_quotient(in_batch, product.down * product.across) : 0;
  const i64 in_item = in_batch - tile.item * product.down * product.across;
  const i64 band_top = product.down > IB_BAND ? ib_quotient(in_item, IB_BAND * product.across) * IB_BAND : 0;
  const i64 in_band = in_item - band_top * product.across;
  const i32 band_height = ib_at_most(product.down - band_top, IB_BAND);
  const i64 column = ib_quotient(in_band, band_height);
  tile.top = (band_top + in_band - column * band_height) * IB_TILE_M;
  tile.left = column * IB_TILE_N;
  tile.rows = ib_at_most(product.args.rows - tile.top, IB_TILE_M);
  tile.columns = ib_at_most(product.args.columns - tile.left, IB_TILE_N);
  tile.at = product.offset + tile.item * product.item + tile.top * product.row + tile.left;
  tile.pitch = product.row;
  return tile;
}

// A unit of work is a tile, or with IB_STORES_PIECES one piece of a tile.
#define IB_UNITS(product) ((product).tiles * (IB_STORES_PIECES ? (product).pieces : 1))

IB_FN i64 ib_piece_of(IbProductArgs product, i64 unit) {
  return IB_STORES_PIECES ? ib_quotient(unit, product.tiles) : 0;
}

IB_FN i64 ib_first_step(IbProductArgs product, i64 unit) {
  return IB_STORES_PIECES ? (product.first_piece + ib_piece_of(product, unit)) * IB_PIECE_STEPS : 0;
}

IB_FN i32 ib_steps_from(IbProductArgs product, i64 first_step) {
  return IB_STORES_PIECES ? ib_at_most(product.args.inner - first_step, IB_PIECE_STEPS) : (i32)product.args.inner;
}

IB_FN IbTile ib_tile_of(IbProductArgs product, i64 unit) {
  IbTile tile = ib_locate_tile(product, unit - ib_piece_of(product, unit) * product.tiles);
  if (IB_STORES_PIECES) {
    tile.at = unit * (IB_TILE_M * IB_TILE_N);
    tile.pitch = IB_TILE_N;
  }
  return tile;
}
