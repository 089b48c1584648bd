#include "trace/h5.h"

void gt_h5_init(void)
{
    static bool done;
    if (done)
        return;
    done = true;
    /* Parallel file systems often have no locks, and we never share a file that HDF5 writes. */
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
    /* HDF5's exit handler crashes on a file that a full disk kept it from closing. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    H5PLset_loading_state(0);
}

hid_t gt_h5_type(const gt_column *column)
{
    if (column->type == GT_REAL)
        return H5T_IEEE_F64LE;
    if (column->type == GT_SIGNED)
        return column->size == 8 ? H5T_STD_I64LE : H5T_STD_I32LE;
    return column->size == 8 ? H5T_STD_U64LE : column->size == 4 ? H5T_STD_U32LE : H5T_STD_U8LE;
}
