// The BLAS and LAPACK routines in use, as Fortran declares them. The host supplies them.
#pragma once

#include "runtime/index.hpp"

namespace fastfit {

struct Blas {
  void (*dsyrk)(const char* uplo, const char* trans, const int* n, const int* k,
                const double* alpha, const double* a, const int* lda, const double* beta, double* c,
                const int* ldc);
  void (*dgemm)(const char* transa, const char* transb, const int* m, const int* n, const int* k,
                const double* alpha, const double* a, const int* lda, const double* b,
                const int* ldb, const double* beta, double* c, const int* ldc);
  void (*dtrsm)(const char* side, const char* uplo, const char* trans, const char* diag,
                const int* m, const int* n, const double* alpha, const double* a, const int* lda,
                double* b, const int* ldb);
  void (*dpotrf)(const char* uplo, const int* n, double* a, const int* lda, int* info);
  void (*dgesdd)(const char* job, const int* m, const int* n, double* a, const int* lda, double* s,
                 double* u, const int* ldu, double* vt, const int* ldvt, double* work,
                 const int* lwork, int* iwork, int* info);
  void (*dsyevd)(const char* job, const char* uplo, const int* n, double* a, const int* lda,
                 double* w, double* work, const int* lwork, int* iwork, const int* liwork,
                 int* info);
};

void set_blas_loader(Blas (*loader)());

// Loads the table at first need. BLAS has threads of its own: never call it from the tasks of a
// pass.
const Blas& blas();

// Every size that is passed to these routines goes through this. Throws TooLarge where `value` does
// not fit their 32-bit integers.
int blas_int(Index value);

}  // namespace fastfit
