#compdef @COMMAND@

# The table has five words for each option: its two names, its kind, what is offered, and its help.
local verb
local -a operands table
    @TABLE@

local long short kind offers help
local -A kinds values
local -a described
for long short kind offers help in "${table[@]}"; do
    kinds[$long]=$kind values[$long]=$offers
    [[ -z $short ]] || kinds[$short]=$kind values[$short]=$offers
    [[ -z $help ]] || described+=("$long:${help//\\/\\\\}" ${short:+"$short:${help//\\/\\\\}"})
done

# _gtwrap_offer OFFERS [KIND]
_gtwrap_offer() {
    local expl
    [[ $2 != list ]] || compset -P '*,'
    case $1 in
    FILE) _files ;;
    FOLDER) _files -/ ;;
    *) _wanted values expl value compadd -- ${(s:|:)1} ;;
    esac
}

local word operand is_over
local -i i count=1 found=1
for ((i = 2; i <= CURRENT; i++)); do
    word=${words[i]} operand=${operands[count]:-${operands[-1]}}
    kind=${kinds[$word]} offers=${values[$word]}
    if ((i == CURRENT)); then
        break
    elif [[ -n $verb && $i == 2 && $word == "$verb" ]]; then
        continue
    elif [[ -n $is_over || $word != -?* ]]; then
        [[ $operand != PROGRAM ]] || break
        count+=1
    elif [[ $word == -- ]]; then
        is_over=1
    elif [[ $kind == (one|list) ]]; then
        ((++i < CURRENT)) || { _gtwrap_offer "$offers" $kind; return }
    elif ((i + 1 < CURRENT)); then
        [[ "|$offers|" != *"|${words[i + 1]}|"* ]] || i+=1
    elif [[ $kind == optional && $PREFIX != -* ]]; then
        _gtwrap_offer "$offers" && return
    fi
done

if [[ $i == "$CURRENT" && -z $is_over && $PREFIX == -*=* ]]; then
    word=${PREFIX%%=*}
    compset -P 1 '*='
    _gtwrap_offer "${values[$word]}" ${kinds[$word]}
elif [[ $i == "$CURRENT" && -z $is_over && $PREFIX == -* ]]; then
    _describe -t options option described
elif [[ $operand == PROGRAM ]]; then
    [[ $CURRENT != 2 ]] || { _gtwrap_offer "$verb" && found=0 }
    shift $((i - 1)) words
    ((CURRENT -= i - 1))
    _normal || return found
else
    _gtwrap_offer "$operand"
fi
