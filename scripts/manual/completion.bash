# Completion of @COMMAND@ for bash. It needs nothing from the package bash-completion.

# Sets `words` to those up to the cursor. bash splits them at = and : too, which is undone.
_gtwrap_words() {
    local i rest=${COMP_LINE:0:COMP_POINT} word
    words=() starts=()
    for ((i = 0; i <= COMP_CWORD; i++)); do
        if ((i == 0)) || [[ $rest == [[:space:]]* ]]; then
            words+=('') starts+=("$i")
        fi
        rest=${rest#"${rest%%[![:space:]]*}"}
        word=${COMP_WORDS[i]}
        ((i < COMP_CWORD)) || word=$rest
        words[${#words[@]} - 1]+=$word
        rest=${rest#"$word"}
    done
}

# _gtwrap_find OPTION: sets `kind` and `offers`; fails if the table has no such option.
_gtwrap_find() {
    local row
    for ((row = 0; row < ${#table[@]}; row += 5)); do
        if [[ $1 == "${table[row]}" || $1 == "${table[row + 1]}" ]]; then
            kind=${table[row + 2]} offers=${table[row + 3]}
            return
        fi
    done
    return 1
}

# _gtwrap_offer OFFERS TYPED. bash replaces only `part`, which may be more or less than was typed.
_gtwrap_offer() {
    local offer list
    case $1 in
    FILE | PROGRAM) compopt -o default ;;
    FOLDER) compopt -o dirnames ;;
    *)
        IFS='|' read -ra list <<<"$1"
        for offer in ${list[@]+"${list[@]}"}; do
            [[ $offer != "$2"* ]] || COMPREPLY+=("$part${offer#"$2"}")
        done
        ;;
    esac
}

_gtwrap_offer_value() {
    if [[ $kind == list ]]; then
        _gtwrap_offer "$offers" "${1##*,}"
    else
        _gtwrap_offer "$offers" "$1"
    fi
}

_gtwrap_offer_options() {
    local row
    for ((row = 0; row < ${#table[@]}; row += 5)); do
        [[ ! ${table[row + 4]} ]] || _gtwrap_offer "${table[row]}" "$typed"
        [[ ! ${table[row + 4]} || $typed != -? ]] || _gtwrap_offer "${table[row + 1]}" "$typed"
    done
}

# _gtwrap_offer_program INDEX: the words from there on are another command's.
_gtwrap_offer_program() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "${starts[$1]}"
    elif (($1 == last)) && [[ $typed != */* ]]; then
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -c -- "$part")
    else
        _gtwrap_offer PROGRAM ''
    fi
}

_gtwrap_complete() {
    local part=$1 words starts i count=0 is_over='' kind offers operand
    COMPREPLY=()
    _gtwrap_words
    local last=$((${#words[@]} - 1))
    local typed=${words[last]}
    for ((i = 1; i <= last; i++)); do
        operand=${operands[count < ${#operands[@]} ? count : ${#operands[@]} - 1]}
        if ((i == last)); then
            break
        elif [[ $verb && $i == 1 && ${words[i]} == "$verb" ]]; then
            continue
        elif [[ $is_over || ${words[i]} != -?* ]]; then
            [[ $operand != PROGRAM ]] || break
            count=$((count + 1))
        elif [[ ${words[i]} == -- ]]; then
            is_over=1
        elif ! _gtwrap_find "${words[i]}"; then
            continue
        elif [[ $kind == one || $kind == list ]]; then
            ((++i < last)) || { _gtwrap_offer_value "$typed" && return; }
        elif ((i + 1 < last)); then
            [[ "|$offers|" != *"|${words[i + 1]}|"* ]] || i=$((i + 1))
        elif [[ $kind == optional && $typed != -* ]]; then
            _gtwrap_offer_value "$typed"
            ((${#COMPREPLY[@]} == 0)) || return 0
        fi
    done
    if ((i == last)) && [[ ! $is_over && $typed == -*=* ]]; then
        _gtwrap_find "${typed%%=*}" && _gtwrap_offer_value "${typed#*=}"
    elif ((i == last)) && [[ ! $is_over && $typed == -* ]]; then
        _gtwrap_offer_options
    elif [[ $operand == PROGRAM ]]; then
        _gtwrap_offer_program "$i"
        [[ $last != 1 || ! $typed ]] || _gtwrap_offer "$verb" "$typed"
    else
        _gtwrap_offer "$operand" "$typed"
    fi
    return 0
}

# The table has five words for each option: its two names, its kind, what is offered, and its help.
_gtwrap_of_@FUNCTION@() {
    local verb operands table
    @TABLE@
    _gtwrap_complete "$2"
}

complete -F _gtwrap_of_@FUNCTION@ @COMMAND@
