  !> Sends the diagnostics of slurmlink and libslurm to `callback`, for the whole process; without
  !> one they are dropped. It may be called from several threads at once.
  subroutine slk_set_log_callback(callback)
    procedure(slk_log_callback), optional :: callback
    interface
      subroutine c_set_log_callback(callback, context) bind(c, name='slk_set_log_callback')
        import
        type(c_funptr), value :: callback
        type(c_ptr), value :: context
      end subroutine
    end interface
    call c_set_log_callback(c_null_funptr, c_null_ptr)
    if (.not. present(callback)) return
    log_callback => callback
    call c_set_log_callback(c_funloc(forward_log), c_null_ptr)
  end subroutine

  recursive subroutine forward_log(level, line, context) bind(c, name='')
    integer(c_int), value :: level
    type(c_ptr), value :: line, context
    character(len=:), allocatable :: text
    call from_c(line, text)
    if (.not. c_associated(context)) call log_callback(int(level), text)
  end subroutine

  !> A C string in `storage` that has `text` without its trailing blanks; or NULL, if there is none.
  function to_c(storage, text) result(string)
    character(kind=c_char), allocatable, target, intent(out) :: storage(:)
    character(len=*), intent(in), optional :: text
    type(c_ptr) :: string
    string = c_null_ptr
    if (.not. present(text)) return
    storage = transfer(trim(text)//c_null_char, c_null_char, len_trim(text) + 1)
    string = c_loc(storage)
  end function

  !> The same for each of `words`, and then NULL.
  subroutine all_to_c(words, storage, strings)
    character(len=*), intent(in) :: words(:)
    character(kind=c_char), allocatable, target, intent(out) :: storage(:, :)
    type(c_ptr), allocatable, intent(out) :: strings(:)
    integer :: i, length
    allocate (storage(len(words) + 1, size(words)), strings(size(words) + 1))
    do i = 1, size(words)
      length = len_trim(words(i)) + 1
      storage(:length, i) = transfer(trim(words(i))//c_null_char, c_null_char, length)
      strings(i) = c_loc(storage(1, i))
    end do
    strings(size(strings)) = c_null_ptr
  end subroutine

  recursive subroutine from_c(string, text)
    type(c_ptr), intent(in) :: string
    character(len=:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: bytes(:)
    interface
      function strlen(string) bind(c)
        import
        type(c_ptr), value :: string
        integer(c_size_t) :: strlen
      end function
    end interface
    text = ''
    if (.not. c_associated(string)) return
    call c_f_pointer(string, bytes, [strlen(string)])
    text = repeat(' ', size(bytes))
    if (size(bytes) > 0) text = transfer(bytes, text)
  end subroutine
